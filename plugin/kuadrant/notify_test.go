package kuadrant

import (
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAZonesSecondariesAreThoseOfTheClosestTransferStanza(t *testing.T) {
	xfr := newTransferPlugin(t, `transfer example.com {
		to 192.0.2.1
	}
	transfer k.example.com {
		to * 192.0.2.2:5353 192.0.2.3
		source 192.0.2.53
	}`)
	source := net.ParseIP("192.0.2.53")
	assert.Equal(t, []secondary{{"192.0.2.2:5353", source}, {"192.0.2.3:53", source}}, secondariesOf(xfr, testZone))
	assert.Equal(t, []secondary{{address: "192.0.2.1:53"}}, secondariesOf(xfr, "other.example.com."))
	assert.Empty(t, secondariesOf(xfr, "example.net."))
	assert.Empty(t, secondariesOf(nil, testZone))
}

func TestWhenANotifyIsSent(t *testing.T) {
	for name, tc := range map[string]struct {
		refusals int
		want     []int
	}{
		"once the serial has advanced, and once more": {want: []int{1, 7, 601, 607}},
		"until it is accepted":                        {refusals: 3, want: []int{1, 7, 18, 39, 601, 607}},
	} {
		synctest.Test(t, func(t *testing.T) {
			started := time.Now()
			changed := make(chan struct{})
			sent := make(chan int, 100)
			go notifyAfterChanges(t.Context(), changed, func() bool {
				sent <- int(time.Since(started).Seconds())
				return len(sent) > tc.refusals
			})
			time.Sleep(10*time.Minute + time.Second/2)
			changed <- struct{}{}
			time.Sleep(10 * time.Minute)

			var seconds []int
			for len(sent) > 0 {
				seconds = append(seconds, <-sent)
			}
			assert.Equal(t, tc.want, seconds, name)
		})
	}
}
