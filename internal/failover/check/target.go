package check

import (
	"cmp"
	"slices"
	"time"
	"unique"

	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/object"
)

// target is one request that is made again and again. Checker.mu guards it.
type target struct {
	request object.ProbeRequest
	users   []user
	// load has the most pressing plan. It is shared, as the users' are.
	load unique.Handle[health.Load]

	ticket
	lastStart time.Time
	// isWaitedFor is set while a patient attempt is in flight.
	isWaitedFor bool
}

func hasLowerRequest(a, b *target) bool { return a.request.Compare(&b.request) < 0 }

type user struct {
	// plan is shared, because thousands of targets have the same few.
	plan  unique.Handle[health.CheckPlan]
	count int
}

func (t *target) mostPressingPlan() health.CheckPlan {
	if len(t.users) == 0 {
		return health.CheckPlan{}
	}
	plan := slices.MinFunc(t.users, func(a, b user) int {
		return cmp.Compare(a.plan.Value().Interval, b.plan.Value().Interval)
	}).plan.Value()
	for _, u := range t.users {
		other := u.plan.Value()
		plan.Spare = plan.Spare && other.Spare
		plan.Elsewhere = plan.Elsewhere && other.Elsewhere
		plan.Hurried = plan.Hurried || other.Hurried
		plan.Patient = plan.Patient || other.Patient
	}
	return plan
}
