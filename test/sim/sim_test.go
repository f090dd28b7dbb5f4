package sim

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	histories = flag.Uint64("histories", 2500, "how many random histories to run")
	firstSeed = flag.Uint64("first", 0, "the seed of the first of them")
	failures  = flag.Uint64("failures", 5, "after how many failures to stop")
	depth     = flag.Int("depth", 2, "how many acts the exploration plays in a row")
	replayed  = flag.String("replay", "", "a script to play once, with a trace, in place of the scenarios")
)

// seedsPerScenario makes a scenario hold however its checks and delays fall.
const seedsPerScenario = 20

func TestMain(m *testing.M) {
	// A history makes much garbage and keeps almost nothing.
	debug.SetGCPercent(1000)
	os.Exit(m.Run())
}

func readScript(t *testing.T, path string) Script {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	script, err := Parse(string(text))
	require.NoError(t, err)
	return script
}

func TestScenarios(t *testing.T) {
	if *replayed != "" {
		require.NoError(t, Run(readScript(t, *replayed), func(line string) { fmt.Println(line) }))
		return
	}
	paths, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			t.Parallel()
			script := readScript(t, path)
			for range seedsPerScenario {
				require.NoError(t, Run(script, nil), "with seed %d", script.Seed)
				script.Seed++
			}
		})
	}
}

func TestRandomHistories(t *testing.T) {
	var started, failed atomic.Uint64
	for worker := range runtime.GOMAXPROCS(0) {
		t.Run(fmt.Sprint("worker ", worker), func(t *testing.T) {
			t.Parallel()
			for n := started.Add(1); n <= *histories && failed.Load() < *failures; n = started.Add(1) {
				script := Generate(*firstSeed + n - 1)
				err := Run(script, nil)
				violation, isViolation := errors.AsType[*Violation](err)
				if !isViolation {
					require.NoError(t, err)
					continue
				}
				failed.Add(1)
				short := Shrink(script, violation.Promise)
				t.Errorf("history %d shrinks to this script:\n# %v\n%s", script.Seed, Run(short, nil), short)
			}
		})
	}
}

func TestExploration(t *testing.T) {
	var played, failed atomic.Uint64
	var explore func(t *testing.T, path Path, acts int)
	explore = func(t *testing.T, path Path, acts int) {
		longer, err := path.Play()
		played.Add(1)
		if err != nil {
			failed.Add(1)
			t.Errorf("this path breaks a promise:\n# %v\n%s", err, path.Script())
		}
		for _, next := range longer {
			if acts < *depth && failed.Load() < *failures {
				explore(t, next, acts+1)
			}
		}
	}
	t.Cleanup(func() { t.Logf("%d histories of up to %d acts were played", played.Load(), *depth) })
	for i, first := range FirstPaths() {
		t.Run(fmt.Sprint("first act ", i), func(t *testing.T) {
			t.Parallel()
			explore(t, first, 1)
		})
	}
}

func TestASeedAlwaysGivesTheSameHistory(t *testing.T) {
	trace := func(script Script) (lines []string) {
		err := Run(script, func(line string) { lines = append(lines, line) })
		return append(lines, fmt.Sprint(err))
	}
	for seed := range uint64(30) {
		script := Generate(seed)
		reread, err := Parse(script.String())
		require.NoError(t, err)
		require.Equal(t, trace(script), trace(reread), script.String())
	}
}

func TestAFailureShrinksToItsCause(t *testing.T) {
	script, err := Parse(`
		replicas 2 3 2
		hosts echo shop
		corefile within 10s
		corefile rise 0s
		15s restart b2 fresh for 2s
		20s app a flaps for 60s
		25s api c silent for 10s`)
	require.NoError(t, err)
	violation, isViolation := errors.AsType[*Violation](Run(script, nil))
	require.True(t, isViolation, "with `rise 0s`, an application that flaps moves traffic again and again")
	require.Equal(t, Once, violation.Promise)

	short := Shrink(script, Once)
	assert.Equal(t, []int{1, 1}, short.Replicas)
	assert.Equal(t, []string{"echo"}, short.Hosts)
	assert.Equal(t, "[20s app a flaps for 60s]", fmt.Sprint(short.Events))
}

func TestASlipInAScriptIsRefused(t *testing.T) {
	for line, want := range map[string]string{
		"1s app c 503":        "the fleet has no c",
		"1s app a 502":        "one of [503",
		"1s crash a":          `no event "crash"`,
		"1s cut a1 api":       "the other end",
		"1s drain a for ever": "invalid duration",
	} {
		_, err := Parse("replicas 1 1\n" + line)
		assert.ErrorContains(t, err, want)
	}
}
