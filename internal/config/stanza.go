// Package config reads the plugins' stanzas, for the server and for the command line.
// Each error has the file, the line, the option and what was expected.
package config

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/coredns/caddy/caddyfile"
)

// Line is a directive or one of its options.
type Line struct {
	Name string
	Args []string

	file   string
	number int
}

// Errorf returns an error that points at the line.
func (l Line) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s: %w", l.file, l.number, l.Name, fmt.Errorf(format, args...))
}

// Stanza is one use of a directive.
type Stanza struct {
	Line
	Options []Line
}

// ReadStanzas returns every use of the directive in the server block.
//
// It walks the tokens itself because the dispenser hands over the brace that
// closes a one-line block as an argument.
func ReadStanzas(c *caddyfile.Dispenser) ([]Stanza, error) {
	var stanzas []Stanza
	for c.Next() {
		directive, brace, err := readLine(c)
		if err != nil {
			return nil, err
		}
		stanza := Stanza{Line: directive}
		if brace == "{" {
			options, err := readBlock(c, directive)
			if err != nil {
				return nil, err
			}
			stanza.Options = options
		}
		stanzas = append(stanzas, stanza)
	}
	return stanzas, nil
}

// readBlock reads a directive's options, up to and including the closing brace.
func readBlock(c *caddyfile.Dispenser, directive Line) ([]Line, error) {
	var options []Line
	for c.Next() {
		if c.Val() == "}" {
			return options, nil
		}
		option, brace, err := readLine(c)
		if err != nil {
			return nil, err
		}
		if brace == "{" {
			return nil, option.Errorf("takes no block; is a closing brace missing above?")
		}
		options = append(options, option)
		if brace == "}" {
			return options, nil
		}
	}
	return nil, directive.Errorf("the block has no closing brace")
}

// readLine reads to the end of the line, or to a brace, which it returns too.
func readLine(c *caddyfile.Dispenser) (line Line, brace string, err error) {
	line = Line{Name: strings.ToLower(c.Val()), file: c.File(), number: c.Line()}
	for brace == "" && c.NextArg() {
		if c.Val() == "{" || c.Val() == "}" {
			brace = c.Val()
		} else {
			line.Args = append(line.Args, c.Val())
		}
	}
	args, err := withoutTypographicQuotes(line.Args)
	if err != nil {
		return Line{}, "", line.Errorf("%w", err)
	}
	line.Args = args
	return line, brace, nil
}

// Many is the Max of an option that takes any number of arguments.
const Many = math.MaxInt

// Option describes one option of a stanza.
type Option struct {
	// Usage is the arguments as the manual writes them.
	Usage      string
	Min, Max   int
	Repeatable bool
	Set        func(args []string) error
}

// Apply runs each of the stanza's lines through its option.
func (s Stanza) Apply(options map[string]Option) error {
	firstUse := map[string]int{}
	for _, line := range s.Options {
		option, known := options[line.Name]
		if !known {
			return line.Errorf("unknown option; expected one of %s", strings.Join(slices.Sorted(maps.Keys(options)), ", "))
		}
		if first, used := firstUse[line.Name]; used && !option.Repeatable {
			return line.Errorf("already set on line %d", first)
		}
		firstUse[line.Name] = line.number

		if err := option.apply(line.Args); err != nil {
			return line.Errorf("%w; expected `%s`", err, strings.TrimSpace(line.Name+" "+option.Usage))
		}
	}
	return nil
}

// Find returns the line of the named option, or else the directive's own.
func (s Stanza) Find(option string) Line {
	if i := slices.IndexFunc(s.Options, func(l Line) bool { return l.Name == option }); i >= 0 {
		return s.Options[i]
	}
	return s.Line
}

func (o Option) apply(args []string) error {
	if len(args) < o.Min || len(args) > o.Max {
		return fmt.Errorf("wrong number of arguments (%d)", len(args))
	}
	if err := CheckFilledIn(args); err != nil {
		return err
	}
	return o.Set(args)
}

// CheckFilledIn refuses an empty argument and a <placeholder>. The lexer accepts both.
func CheckFilledIn(args []string) error {
	for i, arg := range args {
		if arg == "" {
			return fmt.Errorf("argument %d is empty (is an environment variable unset?)", i+1)
		}
		_, afterOpening, _ := strings.Cut(arg, "<")
		if strings.Contains(afterOpening, ">") {
			return fmt.Errorf("%q still holds a placeholder", arg)
		}
	}
	return nil
}
