package config

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/coredns-activegroups/internal/kube"
)

// Set sorts values and drops repeats, so that equal settings compare equal.
func Set(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }

// Single is an option with one argument.
func Single(usage string, set func(arg string) error) Option {
	return Option{Usage: usage, Min: 1, Max: 1, Set: func(args []string) error { return set(args[0]) }}
}

// Flag is an option with no argument.
func Flag(into *bool) Option {
	return Option{Set: func([]string) error {
		*into = true
		return nil
	}}
}

// Seconds is an option that takes a TTL.
func Seconds(into *uint32, least uint32) Option {
	return Single("SECONDS", func(arg string) error {
		// RFC 2181, 8: a TTL has 31 bits.
		n, err := strconv.ParseUint(arg, 10, 31)
		if err != nil || uint32(n) < least {
			return fmt.Errorf("%q is not a whole number from %d to %d", arg, least, math.MaxInt32)
		}
		*into = uint32(n)
		return nil
	})
}

// Duration is an option that takes a length of time.
func Duration(into *time.Duration) Option {
	return Single("DURATION", func(arg string) error {
		d, err := time.ParseDuration(arg)
		if err != nil || d < 0 {
			return fmt.Errorf("%q is not a duration of zero or more, such as 5s", arg)
		}
		*into = d
		return nil
	})
}

// OneOf is an option that takes one of a few words.
func OneOf[T ~string](into *T, words ...T) Option {
	usage := make([]string, len(words))
	for i, word := range words {
		usage[i] = string(word)
	}
	return Single(strings.Join(usage, "|"), func(arg string) error {
		*into = T(strings.ToLower(arg))
		if !slices.Contains(words, *into) {
			return fmt.Errorf("unknown value %q", arg)
		}
		return nil
	})
}

// OnOff is an option that switches something.
func OnOff(into *bool) Option {
	return Single("on|off", func(arg string) error {
		*into = strings.EqualFold(arg, "on")
		if !*into && !strings.EqualFold(arg, "off") {
			return fmt.Errorf("unknown value %q", arg)
		}
		return nil
	})
}

// Kubeconfig is the option that says how to reach the local cluster.
func Kubeconfig(into *kube.Credentials) Option {
	return Option{Usage: "FILE [CONTEXT]", Min: 1, Max: 2, Set: func(args []string) error {
		into.File = args[0]
		if len(args) == 2 {
			into.Context = args[1]
		}
		return nil
	}}
}

// Namespaces checks a list of namespaces, whose items may hold commas.
func Namespaces(args ...string) ([]string, error) {
	var namespaces []string
	for name := range strings.SplitSeq(strings.Join(args, ","), ",") {
		name = strings.TrimSpace(name)
		if name == "" {
			continue
		}
		if len(validation.IsDNS1123Label(name)) > 0 {
			return nil, fmt.Errorf("%q is not a namespace name", name)
		}
		namespaces = append(namespaces, name)
	}
	return Set(namespaces), nil
}

// WatchNamespaces returns the namespaces in $WATCH_NAMESPACES. None means all.
func (s Stanza) WatchNamespaces() ([]string, error) {
	namespaces, err := Namespaces(os.Getenv("WATCH_NAMESPACES"))
	if err != nil {
		return nil, s.Errorf("$WATCH_NAMESPACES: %w", err)
	}
	return namespaces, nil
}
