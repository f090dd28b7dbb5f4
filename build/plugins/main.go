// Command plugins generates the binary's plugin list from plugin.cfg.
package main

import (
	"bytes"
	"fmt"
	"go/format"
	"log"
	"os"
	"slices"
	"strings"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: plugins PLUGIN.CFG OUTPUT.GO")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(input, output string) error {
	cfg, err := os.ReadFile(input)
	if err != nil {
		return err
	}
	source, err := generate(string(cfg))
	if err != nil {
		return fmt.Errorf("%s:%w", input, err)
	}
	return os.WriteFile(output, source, 0o644)
}

func generate(cfg string) ([]byte, error) {
	var directives []string
	var imports, list bytes.Buffer
	for i, line := range strings.Split(cfg, "\n") {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		directive, pkg, _ := strings.Cut(line, ":")
		switch {
		case directive == "" || pkg == "":
			return nil, fmt.Errorf("%d: %q is not DIRECTIVE:PACKAGE", i+1, line)
		case slices.Contains(directives, directive):
			return nil, fmt.Errorf("%d: %s is listed twice", i+1, directive)
		case !strings.Contains(pkg, "/"):
			pkg = "github.com/coredns/coredns/plugin/" + pkg
		}
		directives = append(directives, directive)
		fmt.Fprintf(&imports, "_ %q\n", pkg)
		fmt.Fprintf(&list, "%q,\n", directive)
	}
	return format.Source(fmt.Appendf(nil, `// Code generated from plugin.cfg by build/plugins. DO NOT EDIT.

package main

import (
%s)

var directives = []string{
%s}
`, &imports, &list))
}
