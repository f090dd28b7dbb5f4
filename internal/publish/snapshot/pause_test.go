package snapshot

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWriterPausesAfterItHasWorkedButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var written strings.Builder
		w := newPausingWriter(&written, time.Now().Add(pausingTime))
		timeToWrite := func(text string) time.Duration {
			began := time.Now()
			_, err := io.WriteString(w, text)
			require.NoError(t, err)
			return time.Since(began)
		}
		assert.Zero(t, timeToWrite("a"))
		time.Sleep(workBetweenPauses)
		assert.Equal(t, pause, timeToWrite("b"))
		assert.Zero(t, timeToWrite("c"))
		time.Sleep(pausingTime)
		assert.Zero(t, timeToWrite("d"))
		assert.Equal(t, "abcd", written.String())
	})
}
