package model

// counts says how many there are of each thing. It has no key of which there are none.
type counts[K comparable] map[K]int

func (c counts[K]) add(key K, n int) {
	if c[key] += n; c[key] == 0 {
		delete(c, key)
	}
}

// only returns the key, if there is just one.
func (c counts[K]) only() (key K, found bool) {
	if len(c) == 1 {
		for key := range c {
			return key, true
		}
	}
	return key, false
}
