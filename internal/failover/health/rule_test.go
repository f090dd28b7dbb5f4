package health

import (
	"fmt"
	"iter"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/internal/object"
)

// everyEvidence yields every input of the rule.
func everyEvidence() iter.Seq[Evidence] {
	// A connect cannot fail in the application, and no probe is about it.
	ofGateways := []object.Opinion{object.NoOpinion, object.CannotConnect, object.Reconnects, object.Passes}
	const opinions, probes, flags = int(object.Passes) + 1, int(ProbeCannotConnect) + 1, 1 << 6
	return func(yield func(Evidence) bool) {
		for n := range opinions * opinions * len(ofGateways) * probes * flags {
			next := func(values int) int {
				digit := n % values
				n /= values
				return digit
			}
			e := Evidence{
				Home: object.Opinion(next(opinions)), Outside: object.Opinion(next(opinions)),
				Gateway: ofGateways[next(len(ofGateways))], Probe: ProbeSays(next(probes)),
				Alternative: next(2) == 1, AllAreLost: next(2) == 1,
				GatewayWasLost: next(2) == 1, Silent: next(2) == 1, Waits: next(2) == 1, WasOut: next(2) == 1,
			}
			if !yield(e) {
				return
			}
		}
	}
}

// Each law is stated apart from the table, and has to hold for every input, whatever the order of the rows.
func TestTheRuleKeepsItsLawsForEveryInput(t *testing.T) {
	fails := func(o object.Opinion) bool { return o == object.Fails || o == object.Impaired }
	saysNothing := func(e Evidence) bool {
		return max(e.Home, e.Outside) == object.NoOpinion && e.Gateway != object.CannotConnect
	}
	isDown, isUp := Level.IsDown, func(l Level) bool { return l == Up }
	isNotDown, isNotUp := func(l Level) bool { return !l.IsDown() }, func(l Level) bool { return l != Up }
	laws := []struct {
		text  string
		given func(Evidence) bool
		then  func(Level) bool
	}{
		{"failing replies at home take it out, whatever else is known", func(e Evidence) bool { return fails(e.Home) }, isDown},
		{"so does a probe that got a failing reply", func(e Evidence) bool { return e.Probe == ProbeFails }, isDown},
		{"a pass at home is enough while outside connects, or has never had an opinion", func(e Evidence) bool {
			return e.Home == object.Passes && e.Probe != ProbeFails && !e.GatewayWasLost && (e.Gateway == object.Passes || e.Gateway == object.NoOpinion)
		}, isUp},
		{"a gateway that only home can reach is down if there is an alternative", func(e Evidence) bool {
			return e.Home >= object.Recovers && e.Gateway == object.CannotConnect && e.Alternative
		}, isDown},
		{"and not otherwise", func(e Evidence) bool { return e.Home >= object.Recovers && !e.Alternative && e.Probe != ProbeFails }, isNotDown},
		{"a cut between all clusters keeps nothing out", func(e Evidence) bool {
			return e.Home == object.Passes && e.AllAreLost && !e.Alternative && e.Probe != ProbeFails
		}, isUp},
		{"a pass outside is enough where home cannot connect or has no opinion", func(e Evidence) bool {
			return e.Home <= object.CannotConnect && e.Outside == object.Passes && e.Probe != ProbeFails
		}, isUp},
		{"there a failure outside counts too", func(e Evidence) bool { return e.Home <= object.CannotConnect && fails(e.Outside) }, isDown},
		{"a gateway that nobody connects to any more is down", func(e Evidence) bool {
			return max(e.Home, e.Outside, e.Gateway) == object.CannotConnect
		}, isDown},
		{"a failure to connect says nothing while another server connects", func(e Evidence) bool {
			return max(e.Home, e.Outside) <= object.CannotConnect && e.Gateway == object.Passes && e.Probe != ProbeFails && !e.WasOut
		}, isNotDown},
		{"with no opinion, a true probe keeps it in", func(e Evidence) bool {
			return saysNothing(e) && e.Probe == ProbeTrue && !e.WasOut && !e.Waits && !e.Silent
		}, isUp},
		{"but brings nothing back", func(e Evidence) bool { return max(e.Home, e.Outside) < object.Passes && e.WasOut }, isNotUp},
		{"a run of passes at home is not cut short from outside", func(e Evidence) bool { return e.Home == object.Recovers }, isNotUp},
	}
	for _, law := range laws {
		inputs := 0
		for e := range everyEvidence() {
			if law.given(e) {
				inputs++
				require.True(t, law.then(e.Row().Level), "%s: %+v gives %q", law.text, e, e.Row().When)
			}
		}
		assert.Positive(t, inputs, law.text)
	}
}

func TestEveryRowAppliesToSomeInput(t *testing.T) {
	used := map[*Row]bool{}
	for e := range everyEvidence() {
		used[e.Row()] = true
	}
	assert.Len(t, used, len(Rule))
}

func TestTheManualHasTheSameTable(t *testing.T) {
	var table strings.Builder
	for i, row := range Rule {
		fmt.Fprintf(&table, "| %d | %s | %s |\n", i+1, row.When, row.Level)
	}
	manual, err := os.ReadFile("../../../docs/health.md")
	require.NoError(t, err)
	assert.Contains(t, string(manual), "|---|\n"+table.String()+"\n", "docs/health.md should have:\n%s", &table)
}
