package check

import (
	"math"
	"time"
)

const (
	// MaxRate is the most attempts that a server starts in a second.
	MaxRate = 500
	// plannedRate leaves room to catch up after a delay.
	plannedRate = 450
	// connectsShare is how much of that the gateways' connects may take.
	connectsShare = plannedRate / 2
	// leastSpareRate keeps spare checks going when the others use up the budget.
	leastSpareRate = 10

	// These bound the memory that hanging requests hold. The limit for one
	// gateway is lower, so that a hung one cannot hold up the others.
	maxInFlight        = 1536
	maxGatewayInFlight = 1024
	maxSpareInFlight   = maxInFlight - maxGatewayInFlight
)

// budget is what the scheduled targets ask for, and what they use now.
type budget struct {
	// These are in attempts per second. rate includes connectRate, which is the gateways' connects.
	rate, connectRate, spareRate float64
	// hurriedRate is what the hurried targets would add to those.
	hurriedRate float64
	// hanging is how many attempts would be in flight if all that are acted on hung.
	hanging float64

	inFlight, spareInFlight int
}

// add counts a target or, with n = -1, takes it out again.
func (b *budget) add(t *target, n float64) {
	rate := n / t.plan.Interval.Seconds()
	if t.plan.Hurried {
		b.hurriedRate += n/t.plan.HurriedInterval().Seconds() - rate
	}
	switch {
	case t.isGatewayConnect():
		b.rate += rate
		b.connectRate += rate
	case t.plan.Spare:
		b.spareRate += rate
	default:
		b.rate += rate
		b.hanging += rate * t.plan.ReplyLimit.Seconds()
	}
}

// plannedInterval hurries a target only while that holds up no other.
func (b *budget) plannedInterval(t *target) time.Duration {
	if t.plan.Hurried && b.rate+b.spareRate+b.hurriedRate <= plannedRate {
		return t.plan.HurriedInterval()
	}
	return t.plan.Interval
}

// spacing returns how many times its plan's interval a target has to wait.
func (b *budget) spacing(t *target) float64 {
	switch {
	case t.isGatewayConnect():
		return b.connectSpacing()
	case t.plan.Spare:
		return max(1, b.spareRate/max(plannedRate-b.rate, leastSpareRate))
	}
	return b.requestSpacing()
}

// connectSpacing does not depend on the number of hosts, so a dead gateway is found in time however many there are.
func (b *budget) connectSpacing() float64 { return max(1, b.connectRate/connectsShare) }

func (b *budget) requestSpacing() float64 {
	left := plannedRate - min(b.connectRate, connectsShare)
	return max(1, (b.rate-b.connectRate)/left)
}

// worstSpacing also allows for all requests hanging at once. It is rounded up to a tenth, so that it seldom changes.
func (b *budget) worstSpacing() float64 {
	spacing := max(b.connectSpacing(), b.requestSpacing(), b.hanging/maxGatewayInFlight)
	return math.Ceil(spacing*10) / 10
}

// addInFlight counts an attempt that starts or, with n = -1, one that has ended.
func (b *budget) addInFlight(t *target, spare bool, n int) {
	t.gateway.inFlight += n
	b.inFlight += n
	if spare {
		b.spareInFlight += n
	}
}
