package kube

import "github.com/tidwall/btree"

// account admits the oldest entries whose costs together stay within a limit. Every admitted entry is older than every refused one.
type account struct {
	// used is the cost of the admitted entries, and asked that of all.
	limit, used, asked int
	admitted, refused  *btree.BTreeG[*entry]
	// onAdmit and onEvict are told of each entry that joins or leaves the admitted ones.
	onAdmit, onEvict func(*entry)
}

func newAccount(limit int, onAdmit, onEvict func(*entry)) *account {
	options := btree.Options{NoLocks: true}
	return &account{
		limit:    limit,
		admitted: btree.NewBTreeGOptions(isOlder, options),
		refused:  btree.NewBTreeGOptions(isOlder, options),
		onAdmit:  onAdmit,
		onEvict:  onEvict,
	}
}

func (a *account) admits(e *entry) bool {
	_, found := a.admitted.Get(e)
	return found
}

func (a *account) add(e *entry) {
	a.asked += int(e.cost)
	if first, found := a.refused.Min(); found && isOlder(first, e) {
		a.refused.Set(e)
		return
	}
	a.admit(e)
	a.settle()
}

func (a *account) remove(e *entry) {
	a.asked -= int(e.cost)
	if a.admits(e) {
		a.evict(e)
	} else {
		a.refused.Delete(e)
	}
	a.settle()
}

// settle refuses the newest entries that are over the limit, and admits the oldest that fit.
func (a *account) settle() {
	for a.used > a.limit {
		newest, _ := a.admitted.Max()
		a.evict(newest)
		a.refused.Set(newest)
	}
	for {
		first, found := a.refused.Min()
		if !found || a.used+int(first.cost) > a.limit {
			return
		}
		a.refused.Delete(first)
		a.admit(first)
	}
}

func (a *account) admit(e *entry) {
	a.admitted.Set(e)
	a.used += int(e.cost)
	a.onAdmit(e)
}

func (a *account) evict(e *entry) {
	a.admitted.Delete(e)
	a.used -= int(e.cost)
	a.onEvict(e)
}
