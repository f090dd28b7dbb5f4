package engine

import (
	"iter"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"

	"example.com/coredns-activegroups/internal/failover/decide"
	"example.com/coredns-activegroups/internal/pluginutil/shared"
	"example.com/coredns-activegroups/internal/zone/dnsutil"
)

// answers has the TXT records, ready to be sent. Readers take no lock.
type answers struct {
	ttl     uint32
	records shared.Index[*dns.TXT]
	// above counts, for each name, the records under it.
	above  shared.Index[int]
	serial atomic.Uint32
}

func newAnswers(ttl uint32) *answers {
	return &answers{ttl: ttl, records: shared.NewIndex[*dns.TXT](), above: shared.NewIndex[int]()}
}

// set stores a scope's record or, given nil, deletes it.
func (a *answers) set(scope string, decision *decide.Decision, now time.Time) {
	name := decide.TXTPrefix + scope
	existed := a.records.Get(name) != nil
	a.serial.Store(uint32(now.Unix())) //nolint:gosec // fits until 2106
	if decision == nil {
		if a.records.Delete(name); existed {
			a.count(scope, -1)
		}
		return
	}
	if !existed {
		a.count(scope, 1)
	}
	a.records.Set(name, &dns.TXT{Hdr: dnsutil.Header(name, dns.TypeTXT, a.ttl), Txt: dnsutil.TXTStrings(decision.TXT())})
}

func (a *answers) count(name string, n int) {
	for ; name != "."; name = dnsutil.Parent(name) {
		if total := a.above.Get(name) + n; total == 0 {
			a.above.Delete(name)
		} else {
			a.above.Set(name, total)
		}
	}
}

// Answer returns the record at a canonical name, or nil. It must not be changed.
func (e *Engine) Answer(name string) *dns.TXT { return e.answers.records.Get(name) }

// Answers yields every record.
func (e *Engine) Answers() iter.Seq2[string, *dns.TXT] { return e.answers.records.All() }

// HasAnswerBelow reports whether there is a record under a canonical name.
func (e *Engine) HasAnswerBelow(name string) bool { return e.answers.above.Get(name) > 0 }

// Serial returns the time of the last change, as an SOA serial.
func (e *Engine) Serial() uint32 { return e.answers.serial.Load() }
