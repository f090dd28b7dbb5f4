package object

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

const (
	// These keep a worst case that is worked out from them within a time.Duration.
	maxSpacing, maxActingSeconds = 1000, 3600
	// maxSpacedTeams keeps a Lease small.
	maxSpacedTeams = 16
)

// Spacings says how fast one name server's checks are, in planned intervals that a round of a team's checks takes.
type Spacings struct {
	// Home is for the checks in its own cluster, and is at least 1.
	Home TeamSpacings `json:"home"`
	// Takeover is for those of the largest peer, if that goes silent. Below 1, it says how long they take to start.
	Takeover TeamSpacings `json:"takeover"`
	// ActingSeconds is how long it would take to act on all of a cluster's hosts at once, as when their gateway dies.
	ActingSeconds float64 `json:"actingSeconds,omitempty"`
	// ShortOfCPU is set if the process gets less than it would need.
	ShortOfCPU bool `json:"shortOfCPU,omitempty"`
}

// TeamSpacings has a spacing for each namespace.
type TeamSpacings struct {
	// Slowest has those whose spacing is more than Others.
	Slowest map[string]float64 `json:"slowest,omitempty"`
	Others  float64            `json:"others"`
}

// NewTeamSpacings gives no team less than floor. It rounds to twentieths, so that the result seldom changes.
func NewTeamSpacings(byTeam map[string]float64, floor float64) TeamSpacings {
	round := func(spacing float64) float64 {
		// The time that a verdict is given to spread has room for the start of a few checks.
		if spacing < 0.05 {
			return 0
		}
		return min(math.Ceil(20*spacing-1e-6)/20, maxSpacing)
	}
	teams := slices.SortedFunc(maps.Keys(byTeam), func(a, b string) int { return cmp.Or(cmp.Compare(byTeam[b], byTeam[a]), cmp.Compare(a, b)) })
	if len(teams) > maxSpacedTeams {
		floor, teams = max(floor, byTeam[teams[maxSpacedTeams]]), teams[:maxSpacedTeams]
	}
	spacings := TeamSpacings{Others: round(floor)}
	for _, team := range teams {
		if spacing := round(byTeam[team]); spacing > spacings.Others {
			if spacings.Slowest == nil {
				spacings.Slowest = map[string]float64{}
			}
			spacings.Slowest[team] = spacing
		}
	}
	return spacings
}

// Of returns a team's spacing.
func (s TeamSpacings) Of(team string) float64 { return max(s.Slowest[team], s.Others) }

// Worst returns the highest.
func (s TeamSpacings) Worst() float64 {
	worst := s.Others
	for _, spacing := range s.Slowest {
		worst = max(worst, spacing)
	}
	return worst
}

// admitted bounds what another server has published.
func (s Spacings) admitted() Spacings {
	s.Home, s.Takeover = NewTeamSpacings(s.Home.Slowest, s.Home.Others), NewTeamSpacings(s.Takeover.Slowest, s.Takeover.Others)
	s.ActingSeconds = min(max(s.ActingSeconds, 0), maxActingSeconds)
	return s
}
