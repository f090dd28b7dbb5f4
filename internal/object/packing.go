package object

import (
	"encoding/binary"
	"strings"
	"sync"
)

// packer writes numbers and strings into one buffer. A number is a varint. A
// string starts with its length. Unless it is empty, there follows either 0 and
// its bytes, or the offset at which the same bytes were written before.
type packer struct {
	buffer  []byte
	offsets map[string]int
	// splitTexts has the texts that were written in pieces, and savedBytes counts what that saved.
	splitTexts map[string]bool
	savedBytes int
}

// idlePackers saves a buffer and a map for each record, which together take more than the result.
var idlePackers = sync.Pool{New: func() any { return &packer{offsets: map[string]int{}, splitTexts: map[string]bool{}} }}

func newPacker() *packer { return idlePackers.Get().(*packer) }

// finish returns what was written. The packer may not be used afterwards.
func (p *packer) finish() string {
	// Clearing a map takes as long as its largest size, so a huge record must not slow the later ones.
	const mostReusedBytes = 32 << 10
	packed := string(p.buffer)
	if len(packed) <= mostReusedBytes {
		p.buffer = p.buffer[:0]
		clear(p.offsets)
		clear(p.splitTexts)
		p.savedBytes = 0
		idlePackers.Put(p)
	}
	return packed
}

func (p *packer) number(n int64) { p.buffer = binary.AppendVarint(p.buffer, n) }

func (p *packer) text(s string) {
	p.number(int64(len(s)))
	if s == "" {
		return
	}
	offset := p.offsets[s]
	p.number(int64(offset))
	if offset == 0 {
		p.offsets[s] = len(p.buffer)
		p.buffer = append(p.buffer, s...)
	}
}

func (p *packer) texts(list []string) {
	p.number(int64(len(list)))
	for _, s := range list {
		p.text(s)
	}
}

// txtTargets writes each text in the three pieces that splitOwnership makes.
func (p *packer) txtTargets(list []string) {
	p.number(int64(len(list)))
	for _, s := range list {
		start := len(p.buffer)
		before, targets, after := splitOwnership(s)
		p.text(before)
		p.text(targets)
		p.text(after)
		if before != s {
			p.noteSplit(s, len(p.buffer)-start)
		}
	}
}

// noteSplit counts how much more than written a text would have taken in one piece.
func (p *packer) noteSplit(s string, written int) {
	const lengthAndOffset = 3
	whole := lengthAndOffset
	if !p.splitTexts[s] {
		p.splitTexts[s] = true
		whole += len(s)
	}
	p.savedBytes += whole - written
}

// splitOwnership cuts the text of an ownership TXT record around its targets. Those texts are most of an
// authoritative record, and an owner's differ in nothing else. Any other text stays whole, in before.
func splitOwnership(text string) (before, targets, after string) {
	const field = "external-dns/targets="
	// Each reader joins the pieces anew, so a long text is better shared.
	const longestSplit = 255
	start := strings.Index(text, field)
	if start < 0 || len(text) > longestSplit {
		return text, "", ""
	}
	start += len(field)
	targets, _, _ = strings.Cut(text[start:], ",")
	return text[:start], targets, text[start+len(targets):]
}

// unpacker reads what a packer wrote. The strings that it returns share memory with packed, unless they were split.
type unpacker struct {
	packed   string
	position int
}

// number returns 0 at the end, so an empty string is an empty list.
func (u *unpacker) number() int64 {
	// Most are zero, for a text that is empty.
	if u.position < len(u.packed) && u.packed[u.position] == 0 {
		u.position++
		return 0
	}
	end := min(u.position+binary.MaxVarintLen64, len(u.packed))
	n, size := binary.Varint([]byte(u.packed[u.position:end]))
	u.position += size
	return n
}

func (u *unpacker) text() string {
	length := int(u.number())
	if length == 0 {
		return ""
	}
	offset := int(u.number())
	if offset == 0 {
		offset = u.position
		u.position += length
	}
	return u.packed[offset : offset+length]
}

func (u *unpacker) txtTargets() []string {
	list := make([]string, u.number())
	for i := range list {
		list[i] = u.text() + u.text() + u.text()
	}
	return list
}

// skipTexts passes over a list in which each entry has this many pieces.
func (u *unpacker) skipTexts(pieces int64) {
	for range u.number() * pieces {
		u.text()
	}
}

func (u *unpacker) texts() []string {
	list := make([]string, u.number())
	for i := range list {
		list[i] = u.text()
	}
	return list
}
