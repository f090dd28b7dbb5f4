// Package changelog is the consumer that writes problems to the log.
package changelog

import (
	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/logging"
)

var log = logging.New("activegroups")

// Write logs each new problem.
func Write(update result.Update) {
	for _, problem := range update.Changed.NewProblems {
		log.Warningf("In %s", problem)
	}
}
