package kube

import "math"

// share is one ledger's part in a room. With no room, or a kind that takes none, it does nothing.
type share struct {
	room      *Room
	slotBytes int
	// tenant has no namespace and no class.
	tenant tenant
	// level is the one that the accounts keep to, and newLevel is sent to when the room has news that bears on them.
	level    int
	newLevel chan struct{}
}

// isShort reports whether the room was full when the ledger last looked.
func (s *share) isShort() bool { return s.level != math.MaxInt }

func (l *ledger) joinRoom(room *Room, plural string, slotBytes int) {
	l.share = share{room: room, slotBytes: slotBytes, tenant: tenant{plural: plural}, level: math.MaxInt, newLevel: make(chan struct{}, 1)}
}

func (l *ledger) wake() {
	select {
	case l.share.newLevel <- struct{}{}:
	default:
	}
}

// unitBytes returns the memory that one unit of a class's cost takes.
func (l *ledger) unitBytes(c *class) int {
	if c == l.large {
		return 1
	}
	return l.share.slotBytes
}

func (l *ledger) tenantOf(c *class, namespace string) tenant {
	t := l.share.tenant
	t.namespace, t.isLarge = namespace, c == l.large
	return t
}

// askForRoom tells the room of a change in a namespace.
func (l *ledger) askForRoom(c *class, namespace string) {
	if l.share.room == nil {
		return
	}
	units := 0
	if a := c.namespaces[namespace]; a != nil {
		units = min(a.asked, c.allowance.Namespace)
	}
	l.share.room.ask(l.tenantOf(c, namespace), l, units*l.unitBytes(c))
	l.followLevel()
}

// fitRoom takes all that other watches have changed.
func (l *ledger) fitRoom() {
	if l.share.room == nil {
		return
	}
	select {
	case <-l.share.newLevel:
	default:
	}
	l.followLevel()
	if l.share.isShort() {
		l.followAges()
	}
}

// followLevel has every namespace keep to the room's level.
func (l *ledger) followLevel() {
	level := l.share.room.currentLevel()
	if level == l.share.level {
		return
	}
	if !l.share.isShort() {
		// The order of the objects has not mattered until now.
		l.followAges()
	}
	l.share.level = level
	for _, c := range []*class{l.ordinary, l.large} {
		c.setNamespaceLimit(max(level/l.unitBytes(c), 1))
	}
}

// followAges moves up the objects of whose hosts an older object has been seen since they came.
func (l *ledger) followAges() {
	l.entries.Scan(func(e *entry) bool {
		if created := l.share.room.ages.of(e); created != e.created {
			l.classOf(e).remove(e)
			e.created = created
			l.classOf(e).add(e)
		}
		return true
	})
}

// moveTo makes the objects those of another API server or, given "", gives their room back.
func (l *ledger) moveTo(server string) {
	if l.share.room == nil {
		return
	}
	if server == "" {
		l.entries.Scan(func(e *entry) bool {
			l.leaveHost(e)
			return true
		})
	}
	l.forEachTenant(func(c *class, namespace string) { l.share.room.ask(l.tenantOf(c, namespace), l, 0) })
	if l.share.tenant.server = server; server != "" {
		l.forEachTenant(l.askForRoom)
	}
}

func (l *ledger) forEachTenant(do func(c *class, namespace string)) {
	for _, c := range []*class{l.ordinary, l.large} {
		for namespace := range c.namespaces {
			do(c, namespace)
		}
	}
}

// joinHost makes an entry as old as its host.
func (l *ledger) joinHost(e *entry, host string) {
	room := l.share.room
	if room == nil || host == "" {
		return
	}
	if hasAgedOthers := room.ages.join(e, host); hasAgedOthers {
		room.wakeThoseThatRefuse()
	}
}

func (l *ledger) leaveHost(e *entry) {
	if e.host != noHost {
		l.share.room.ages.leave(e)
	}
}
