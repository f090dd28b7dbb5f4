// Command plant shows that the simulator can fail. It breaks one rule at a time, in the compiler's
// view of the source alone, and expects the tests to find a broken promise.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

var firstFailure = regexp.MustCompile(`(?s)--- FAIL: (\S+) [^\n]*\n\s+\w+_test.go.*?(at \d+\.\ds, [^\n]*)`)

// The arguments of `go test` by which each list of faults has to be caught. The first run that fails ends the search.
var (
	byHistories   = [][]string{{"./test/sim", "-run", "Random", "-failures", "1"}}
	byQuorumTests = [][]string{
		{"./test/sim", "-run", "Scenarios/quorum"},
		{"./internal/failover/quorum", "-run", "Interleaving", "-interleavings", "3000"},
	}
)

func main() {
	if missed := tryAll(quorumFaults, byQuorumTests) + tryAll(faults, byHistories); missed > 0 {
		os.Exit(1)
	}
}

// tryAll tries the faults whose names have the command's argument in them, if it has one.
func tryAll(faults []fault, runs [][]string) (missed int) {
	for _, f := range faults {
		if !strings.Contains(f.name, strings.Join(os.Args[1:], " ")) {
			continue
		}
		how, err := f.try(runs)
		if err != nil {
			missed, how = missed+1, "NOT CAUGHT: "+err.Error()
		}
		fmt.Printf("%s\n\t%s\n", f.name, how)
	}
	return missed
}

// plantedIn returns the fault's file under a checkout's root, and that file's text with the fault.
func (f fault) plantedIn(root string) (path, text string, err error) {
	if path, err = filepath.Abs(filepath.Join(root, "internal", f.file)); err != nil {
		return "", "", err
	}
	source, err := os.ReadFile(path)
	if err != nil {
		return "", "", err
	}
	if n := strings.Count(string(source), f.right); n != 1 {
		return "", "", fmt.Errorf("%s has %q %d times, and not once", f.file, f.right, n)
	}
	return path, strings.Replace(string(source), f.right, f.wrong, 1), nil
}

// try returns how one of the runs has caught the fault.
func (f fault) try(runs [][]string) (how string, err error) {
	path, text, err := f.plantedIn(".")
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "plant-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)

	planted, overlay := filepath.Join(dir, "planted.go"), filepath.Join(dir, "overlay.json")
	replacement, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{path: planted}})
	if err := errors.Join(err, os.WriteFile(planted, []byte(text), 0o600), os.WriteFile(overlay, replacement, 0o600)); err != nil {
		return "", err
	}
	var output []byte
	for _, run := range runs {
		args := append([]string{"test", "-overlay", overlay, "-vet=off", "-count=1", "-failfast"}, run...)
		output, _ = exec.Command("go", args...).CombinedOutput()
		if found := firstFailure.FindSubmatch(output); found != nil {
			return fmt.Sprintf("caught by %s: %s", found[1], found[2]), nil
		}
	}
	return "", fmt.Errorf("%s", output)
}
