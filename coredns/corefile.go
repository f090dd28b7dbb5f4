package main

import (
	"bytes"
	"fmt"

	"github.com/coredns/caddy"
	"github.com/coredns/caddy/caddyfile"
)

// requireServerBlocks fails each start or reload whose Corefile yields none. CoreDNS would put its
// default block in their place, and answer every name with `whoami`. firstDirective is the first in the build's list.
func requireServerBlocks(firstDirective string) {
	caddy.RegisterParsingCallback("dns", firstDirective, func(caddy.Context) error {
		instances := caddy.Instances()
		return checkServerBlocks(instances[len(instances)-1].Caddyfile())
	})
}

func checkServerBlocks(corefile caddy.Input) error {
	text := bytes.TrimSpace(corefile.Body())
	// The lexer skips a CR, so such a file is one line.
	if bytes.ContainsRune(text, '\r') && !bytes.ContainsRune(text, '\n') {
		return fmt.Errorf("%s has no server block, because its lines end in CR alone; save it with LF or CRLF", corefile.Path())
	}
	blocks, err := caddyfile.Parse(corefile.Path(), bytes.NewReader(text), nil)
	if err == nil && len(blocks) == 0 {
		return fmt.Errorf("%s has no server block: it is empty, or all comments", corefile.Path())
	}
	return err
}
