package api

import "encoding/binary"

// Endpoint is one entry of spec.endpoints. It has not been validated.
type Endpoint struct {
	Name    string
	Type    string
	Targets []string
	TTL     int64
	Routing Routing
}

// Routing says when an endpoint is picked among those with its name and type.
type Routing struct {
	SetID  string
	Weight string
	Geo    string
}

// LeadsToAddress reports whether the endpoint is an A, AAAA or CNAME.
func (e Endpoint) LeadsToAddress() bool {
	return e.Type == "A" || e.Type == "AAAA" || e.Type == "CNAME"
}

// Endpoints is a list of endpoints in one string. They are most of what a server
// keeps; packed, they take half the memory, cost the garbage collector nothing
// to scan, and compare with ==. The zero value is the empty list.
type Endpoints struct{ packed string }

// Pack packs endpoints. Numbers are varints. A string is its length and then 0
// and its bytes, or the offset at which it first occurred.
func Pack(endpoints ...Endpoint) Endpoints {
	if len(endpoints) == 0 {
		return Endpoints{}
	}
	const usualSize = 160
	packed := make([]byte, 0, usualSize*len(endpoints))
	number := func(n int64) { packed = binary.AppendVarint(packed, n) }
	offsets := make(map[string]int, 2*len(endpoints))
	text := func(s string) {
		number(int64(len(s)))
		if s == "" {
			return
		}
		offset := offsets[s]
		if number(int64(offset)); offset == 0 {
			offsets[s] = len(packed)
			packed = append(packed, s...)
		}
	}

	number(int64(len(endpoints)))
	for _, e := range endpoints {
		number(e.TTL)
		number(int64(len(e.Targets)))
		for _, s := range [...]string{e.Name, e.Type, e.Routing.SetID, e.Routing.Weight, e.Routing.Geo} {
			text(s)
		}
		for _, target := range e.Targets {
			text(target)
		}
	}
	return Endpoints{string(packed)}
}

// Empty reports whether there are no endpoints.
func (p Endpoints) Empty() bool { return p.packed == "" }

// Unpack returns the endpoints. Their strings are parts of the packed one.
func (p Endpoints) Unpack() []Endpoint {
	if p.Empty() {
		return nil
	}
	at := 0
	number := func() int64 {
		n, size := binary.Varint([]byte(p.packed[at:min(at+binary.MaxVarintLen64, len(p.packed))]))
		at += size
		return n
	}
	text := func() string {
		length := int(number())
		if length == 0 {
			return ""
		}
		offset := int(number())
		if offset == 0 {
			offset, at = at, at+length
		}
		return p.packed[offset : offset+length]
	}

	endpoints := make([]Endpoint, number())
	for i := range endpoints {
		e := &endpoints[i]
		e.TTL = number()
		e.Targets = make([]string, number())
		e.Name, e.Type, e.Routing = text(), text(), Routing{text(), text(), text()}
		for i := range e.Targets {
			e.Targets[i] = text()
		}
	}
	return endpoints
}
