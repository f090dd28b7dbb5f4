package api

import "encoding/binary"

// packer writes numbers and strings into one buffer. A number is a varint. A
// string starts with its length. Unless it is empty, there follows either 0 and
// its bytes, or the offset at which the same bytes were written before.
type packer struct {
	buffer  []byte
	offsets map[string]int
}

// newPacker returns a packer with room for about this many endpoints or owners.
func newPacker(items int) *packer {
	const usualSize = 160
	return &packer{buffer: make([]byte, 0, usualSize*items), offsets: make(map[string]int, 2*items)}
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

// unpacker reads what a packer wrote. The strings that it returns share memory with packed.
type unpacker struct {
	packed   string
	position int
}

func (u *unpacker) number() int64 {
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

func (u *unpacker) texts() []string {
	list := make([]string, u.number())
	for i := range list {
		list[i] = u.text()
	}
	return list
}
