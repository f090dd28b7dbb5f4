package lab

import (
	"net"
	"sync"
)

// Link is a TCP proxy that can fail as a network does.
type Link struct {
	Address string
	target  string

	mu    sync.Mutex
	state LinkState
	// flows has the open connections. One that was open during a silence stays
	// dead, as if a firewall had forgotten it.
	flows map[net.Conn]bool
}

// LinkState is what a link does with traffic.
type LinkState int

// The states of a link.
const (
	Open LinkState = iota
	// Refusing closes every connection.
	Refusing
	// Silent drops everything and closes nothing.
	Silent
)

// NewLink returns an open link to target.
func (l *Lab) NewLink(target string) (*Link, error) {
	link := &Link{Address: l.Address(), target: target, flows: map[net.Conn]bool{}}
	listener, err := net.Listen("tcp", link.Address)
	if err != nil {
		return nil, err
	}
	l.onClose(func() {
		listener.Close()
		link.Set(Refusing)
	})
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go link.carry(conn)
		}
	}()
	return link, nil
}

// Set changes the link's state.
func (k *Link) Set(state LinkState) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.state = state
	for conn := range k.flows {
		if state == Refusing {
			conn.Close()
		}
		k.flows[conn] = k.flows[conn] && state == Open
	}
}

func (k *Link) carry(client net.Conn) {
	defer client.Close()
	k.mu.Lock()
	state := k.state
	k.flows[client] = state == Open
	k.mu.Unlock()
	defer func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.flows, client)
	}()

	switch state {
	case Refusing:
	case Silent:
		k.copy(client, nil, client)
	case Open:
		server, err := net.Dial("tcp", k.target)
		if err != nil {
			return
		}
		defer server.Close()
		go func() {
			if k.copy(client, client, server); k.alive(client) {
				client.Close()
			}
		}()
		k.copy(client, server, client)
	}
}

func (k *Link) alive(flow net.Conn) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.flows[flow]
}

func (k *Link) copy(flow, to, from net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if n > 0 && k.alive(flow) {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}
