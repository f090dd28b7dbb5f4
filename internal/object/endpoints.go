package object

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strconv"
)

// Endpoint is one entry of spec.endpoints.
type Endpoint struct {
	Name    string
	Type    string
	Targets []string
	TTL     int64
	Routing Routing

	// Refusal is why admission refused the endpoint, or "". A refused endpoint is not
	// served. It stays in the list, so that every index matches the cluster's object.
	Refusal string
	// Warning is what is wrong with an endpoint that is served all the same, or "".
	Warning string
	// BadTargets are the indexes, in the cluster's object, of the targets that were left out of Targets. They are sorted.
	BadTargets []int
}

// IndexInObject returns the index that Targets[i] has in the cluster's object.
func (e Endpoint) IndexInObject(i int) int {
	for _, bad := range e.BadTargets {
		if bad <= i {
			i++
		}
	}
	return i
}

// Routing says when an endpoint is picked among those with its name and type.
type Routing struct {
	SetID  string
	Weight string
	Geo    string
}

// The forms of Routing.Geo besides a country's code.
const (
	// AnyRegion suits every client.
	AnyRegion = "*"
	// ContinentPrefix comes before a continent's code.
	ContinentPrefix = "GEO-"
)

// ParseWeight returns the weight as a number.
func (r Routing) ParseWeight() (uint64, error) {
	weight, err := strconv.ParseUint(r.Weight, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the weight %.40q is not a whole number of zero or more", r.Weight)
	}
	return weight, nil
}

// LeadsToAddress reports whether the endpoint is an A, AAAA or CNAME.
func (e Endpoint) LeadsToAddress() bool {
	return e.Type == "A" || e.Type == "AAAA" || e.Type == "CNAME"
}

// RoutedByWeight reports whether the endpoint is picked by its weight.
func (e Endpoint) RoutedByWeight() bool { return e.canBeRouted() && e.Routing.Weight != "" }

// RoutedByGeo reports whether the endpoint is picked by where the client is. One
// that has both a weight and a geo-code is picked by its weight.
func (e Endpoint) RoutedByGeo() bool {
	return e.canBeRouted() && e.Routing.Weight == "" && e.Routing.Geo != ""
}

// canBeRouted is false for NS and DNAME, because they hold for all names below, and for every client.
func (e Endpoint) canBeRouted() bool { return e.Type != "NS" && e.Type != "DNAME" }

// Endpoints is a list of endpoints in one string. They are most of what a server
// keeps; packed, they take half the memory, cost the garbage collector nothing
// to scan, and compare with ==. The zero value is the empty list.
type Endpoints struct{ packed string }

// Pack packs endpoints as they are. It is admission that checks them.
func Pack(endpoints ...Endpoint) Endpoints {
	if len(endpoints) == 0 {
		return Endpoints{}
	}
	p := newPacker()
	p.number(int64(len(endpoints)))
	for _, e := range endpoints {
		p.text(e.Name)
		p.text(e.Type)
		if e.Type == "TXT" {
			p.txtTargets(e.Targets)
		} else {
			p.texts(e.Targets)
		}
		p.number(e.TTL)
		p.text(e.Routing.SetID)
		p.text(e.Routing.Weight)
		p.text(e.Routing.Geo)
		p.text(e.Refusal)
		p.text(e.Warning)
		p.number(int64(len(e.BadTargets)))
		for _, index := range e.BadTargets {
			p.number(int64(index))
		}
	}
	size := len(p.buffer) + p.savedBytes
	p.buffer = binary.BigEndian.AppendUint32(p.buffer, uint32(size)) //nolint:gosec // a record is far smaller than 4 GiB
	return Endpoints{p.finish()}
}

// Empty reports whether there are no endpoints.
func (p Endpoints) Empty() bool { return p.packed == "" }

// Size returns the bytes that the endpoints take with each text in one piece, as a zone may have to keep it.
func (p Endpoints) Size() int {
	if p.Empty() {
		return 0
	}
	// Pack writes it last.
	const sizeBytes = 4
	return int(binary.BigEndian.Uint32([]byte(p.packed[len(p.packed)-sizeBytes:])))
}

// Len returns the number of endpoints.
func (p Endpoints) Len() int {
	u := unpacker{packed: p.packed}
	return int(u.number())
}

// Unpack returns the endpoints. Most of their strings are parts of the packed one.
func (p Endpoints) Unpack() []Endpoint {
	if p.Empty() {
		return nil
	}
	return slices.AppendSeq(make([]Endpoint, 0, p.Len()), p.All())
}

// All yields what Unpack returns, and needs no memory for the list.
func (p Endpoints) All() iter.Seq[Endpoint] {
	return func(yield func(Endpoint) bool) {
		u := unpacker{packed: p.packed}
		for range u.number() {
			if !yield(u.endpoint()) {
				return
			}
		}
	}
}

// WithoutTargets is All for a reader that needs no Targets. It spares the memory that they take.
func (p Endpoints) WithoutTargets() iter.Seq[Endpoint] {
	return func(yield func(Endpoint) bool) {
		u := unpacker{packed: p.packed}
		for range u.number() {
			if !yield(u.endpointWithoutTargets()) {
				return
			}
		}
	}
}

// WithPlaces is All with the place of each endpoint.
func (p Endpoints) WithPlaces() iter.Seq2[Place, Endpoint] {
	return func(yield func(Place, Endpoint) bool) {
		u := unpacker{packed: p.packed}
		for range u.number() {
			place := Place{start: u}
			if !yield(place, u.endpoint()) {
				return
			}
		}
	}
}

// Place is where one endpoint is in its list. To keep it takes far less memory than to keep the endpoint.
type Place struct{ start unpacker }

// Name returns the endpoint's name.
func (p Place) Name() string { return p.start.text() }

// Endpoint unpacks the endpoint.
func (p Place) Endpoint() Endpoint { return p.start.endpoint() }

func (u *unpacker) endpoint() (e Endpoint) {
	e.Name = u.text()
	e.Type = u.text()
	if e.Type == "TXT" {
		e.Targets = u.txtTargets()
	} else {
		e.Targets = u.texts()
	}
	u.readAfterTargets(&e)
	return e
}

func (u *unpacker) endpointWithoutTargets() (e Endpoint) {
	e.Name = u.text()
	e.Type = u.text()
	if e.Type == "TXT" {
		u.skipTexts(3)
	} else {
		u.skipTexts(1)
	}
	u.readAfterTargets(&e)
	return e
}

func (u *unpacker) readAfterTargets(e *Endpoint) {
	e.TTL = u.number()
	e.Routing.SetID = u.text()
	e.Routing.Weight = u.text()
	e.Routing.Geo = u.text()
	e.Refusal = u.text()
	e.Warning = u.text()
	for range u.number() {
		e.BadTargets = append(e.BadTargets, int(u.number()))
	}
}
