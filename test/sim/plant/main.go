// Command plant shows that the simulator can fail. It breaks one rule at a time, in the compiler's
// view of the source alone, and expects the random histories to find a broken promise.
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

var firstFailure = regexp.MustCompile(`history (\d+) shrinks to this script:\s+# (.*)`)

func main() {
	missed := false
	for _, f := range faults {
		how, err := f.try()
		if err != nil {
			missed, how = true, "NOT CAUGHT: "+err.Error()
		}
		fmt.Printf("%s\n\t%s\n", f.name, how)
	}
	if missed {
		os.Exit(1)
	}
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

// try returns how the histories have caught the fault.
func (f fault) try() (how string, err error) {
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
	output, _ := exec.Command("go", "test", "-overlay", overlay, "-vet=off", "-count=1", "./test/sim", "-run", "Random", "-failures", "1").CombinedOutput()
	found := firstFailure.FindSubmatch(output)
	if found == nil {
		return "", fmt.Errorf("%s", output)
	}
	return fmt.Sprintf("caught by history %s: %s", found[1], found[2]), nil
}
