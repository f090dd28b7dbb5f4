package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryFaultStillFitsTheSource(t *testing.T) {
	for _, f := range append(faults, quorumFaults...) {
		_, _, err := f.plantedIn("../../..")
		assert.NoError(t, err, f.name)
	}
}
