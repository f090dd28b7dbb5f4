package netns

import (
	"errors"
	"fmt"
	"net/netip"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
)

// Rules are nftables rules that are in force until they are lifted.
type Rules struct{ table string }

var tablesMade atomic.Int64

// Drop silently drops every packet to or from the targets. Each is an IPv4 address, or an address and a TCP port.
func Drop(targets ...string) (Rules, error) {
	var rules []string
	for _, target := range targets {
		address, err := netip.ParseAddrPort(target)
		if err != nil {
			rules = append(rules, "ip daddr "+target+" drop", "ip saddr "+target+" drop")
			continue
		}
		rules = append(rules,
			fmt.Sprintf("ip daddr %s tcp dport %d drop", address.Addr(), address.Port()),
			fmt.Sprintf("ip saddr %s tcp sport %d drop", address.Addr(), address.Port()))
	}
	// A packet that is dropped on its way out would give its sender an error.
	return add("input", rules...)
}

// InGroup returns a command that runs with a group ID. All the lab's parts send
// from one address, so that ID is how DropFromGroup tells a sender from the others.
func InGroup(group int, command []string) []string {
	// Without --pdeathsig, the change of group would let the process outlive its parent.
	prefix := []string{"setpriv", "--regid", strconv.Itoa(group), "--keep-groups", "--pdeathsig", "keep"}
	return append(prefix, command...)
}

// DropFromGroup drops the TCP packets that processes with a group ID send to an IPv4 address.
func DropFromGroup(group int, address string) (Rules, error) {
	return add("output", fmt.Sprintf("meta skgid %d ip daddr %s ip protocol tcp drop", group, address))
}

// Lift removes the rules.
func (r Rules) Lift() error { return nft("delete table ip " + r.table) }

func add(hook string, rules ...string) (Rules, error) {
	table := fmt.Sprint("lab", tablesMade.Add(1))
	script := fmt.Sprintf("table ip %s {\nchain rules {\ntype filter hook %s priority 0\n%s\n}\n}\n",
		table, hook, strings.Join(rules, "\n"))
	return Rules{table}, nft(script)
}

func nft(script string) error {
	if !Inside() {
		return errors.New("the firewall may be changed only in a network namespace from netns.Enter")
	}
	cmd := exec.Command("nft", "-f", "-")
	cmd.Stdin = strings.NewReader(script)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("nft: %w: %s", err, output)
	}
	return nil
}
