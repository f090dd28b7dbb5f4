package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoItemIsLostOrReordered(t *testing.T) {
	const items = 10000
	b := NewInbox[int]()
	go func() {
		for i := range items {
			b.Put(i)
		}
	}()
	for next := 0; next < items; {
		<-b.Ready()
		for _, item := range b.Take() {
			require.Equal(t, next, item)
			next++
		}
	}
	assert.Empty(t, b.Take())
}
