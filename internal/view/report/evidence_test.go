package report

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/coredns-activegroups/api/v1alpha1"
	"example.com/coredns-activegroups/internal/failover/health"
	"example.com/coredns-activegroups/internal/failover/model/modeltest"
	"example.com/coredns-activegroups/internal/object"
)

func (s *story) explained() Host {
	latest := s.Update().Result
	return Describer{Result: latest, Steers: true}.Explain(latest.Host(storyHost))
}

func TestTheEvidenceSaysWhenASiteMayReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &story{Server: modeltest.NewServer()}
		s.Govern("shop", object.PolicySpec{Hosts: object.Hosts{storyHost}, Rise: "1m"})
		s.SetSite("a", storyHost, object.Passing)
		s.set("b", object.Passing)

		s.set("b", object.Failing)
		host := s.explained()
		require.Len(t, host.Evidence, 2)
		assert.Equal(t, 7, host.Evidence[1].Row)
		assert.Equal(t, "The probe got a failing reply", host.Evidence[1].Rule)
		assert.Equal(t, "it is up again once it has passed for 1m0s", host.Evidence[1].Next)
		assert.Equal(t, []string{"", "once it is healthy"}, []string{host.Groups[0].Returns, host.Groups[1].Returns})

		s.SetSite("b", storyHost, object.Passing)
		promised := s.explained().Evidence[1].NextAt
		assert.Equal(t, "at about "+promised.UTC().Format("15:04:05 MST")+" if it keeps passing", s.explained().Groups[1].Returns)
		time.Sleep(time.Until(promised) - time.Millisecond)
		assert.Equal(t, health.Returning, s.explained().Evidence[1].Level)
		time.Sleep(time.Millisecond)
		assert.Equal(t, []string{"a", "b"}, s.explained().Active)
	})
}

func TestAPromotionThatIsWaitedForHasItsCommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const command = "kubectl activegroups promote a shop.example.com"
		s := &story{Server: modeltest.NewServer()}
		s.Govern("shop", object.PolicySpec{
			Hosts: object.Hosts{storyHost}, Priority: []object.Tier{{"a"}, {"b"}}, Failback: v1alpha1.FailbackManual, Failover: v1alpha1.FailoverAutomatic,
		})
		s.SetSite("a", storyHost, object.Passing)
		s.set("b", object.Passing)
		s.set("a", object.Failing)
		assert.Nil(t, s.explained().Remedy())

		s.set("a", object.Passing)
		assert.Nil(t, s.explained().Wait, "it pages nobody")
		assert.Equal(t, command, s.explained().Remedy().Command)

		failed := time.Now()
		s.set("b", object.Failing)
		assert.Equal(t, command, s.explained().Wait.Command)
		summary := Describer{Result: s.Update().Result}.Outline(time.Now()).Summarize()
		assert.Equal(t, "Outage for 1 of 1 host: a promotion would end it.", summary.Headline)
		assert.Equal(t, failed, summary.OutageSince)
	})
}

func TestAnAddressOfWeightZeroIsSpareWhileAnotherIsAnswered(t *testing.T) {
	groups := []Group{
		{Addresses: []Address{{Weight: "0"}, {Weight: "0", Region: "EU"}, {Weight: "0", Withheld: true}}},
		{Addresses: []Address{{Weight: "5"}, {Weight: "5", Region: "EU", Withheld: true}, {}}},
	}
	markSpares(groups)
	assert.Equal(t, []Group{
		{Addresses: []Address{{Weight: "0", Spare: true}, {Weight: "0", Region: "EU"}, {Weight: "0", Withheld: true}}},
		{Addresses: []Address{{Weight: "5"}, {Weight: "5", Region: "EU", Withheld: true}, {}}},
	}, groups)
}

func TestTheQueryOfAProbeIsNotShown(t *testing.T) {
	request := RequestOf(object.ProbeRequest{Address: "192.0.2.1", Hostname: storyHost, Port: 443, HTTPS: true, Path: "/health?key=secret"})
	assert.Equal(t, Request{
		Address: "192.0.2.1", Port: 443, Protocol: v1alpha1.HTTPS, HasQuery: true, Hostname: "shop.example.com", Path: "/health", TLS: true,
	}, request)
}
