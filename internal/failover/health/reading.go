package health

import (
	"example.com/coredns-activegroups/internal/failover/policy"
	"example.com/coredns-activegroups/internal/kube"
	"example.com/coredns-activegroups/internal/kube/api"
)

// Reading is the verdict on one probe's request.
type Reading struct {
	Probe   kube.Key
	Address string
	Verdict api.Verdict
	// Failure completes the sentence "probe 192.0.2.1 ...".
	Failure string
	// Direct is set when the verdict is from our own check rather than the probe.
	Direct bool
}

// Check is the result of a direct check. The zero value is no result.
type Check struct {
	Verdict api.Verdict
	// Failure completes the sentence "direct check of 192.0.2.1 ...".
	Failure string
}

// Read chooses between what a probe says and what the direct check of the same
// request found. inSight is false if the probe is only the last one that was seen.
func Read(probe *api.Probe, check Check, inSight bool, verify policy.Verify) Reading {
	reading := Reading{Probe: probe.Key, Address: probe.Request.Address, Verdict: probe.Verdict, Failure: probe.Failure}
	if checkOverrules(probe, check.Verdict, inSight, verify) {
		reading.Verdict = check.Verdict
		reading.Failure = check.Failure
		reading.Direct = true
	}
	return reading
}

func checkOverrules(probe *api.Probe, check api.Verdict, inSight bool, verify policy.Verify) bool {
	probeFails := probe.Verdict == api.Failing
	switch {
	case check == api.Unknown:
		return false
	case inSight:
		return verify == policy.VerifyAlways && check == api.Failing && !probeFails
	case check == api.Passing && probe.Request.SecretHeaders:
		// This check only connects. An open port says too little to overrule a probe that saw the reply.
		return !probeFails
	}
	return true
}
