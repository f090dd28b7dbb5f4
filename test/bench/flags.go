package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

const allSections = "clients,hangs,roomy,crowded,https,starved,default,flood,gdnsd,api,fleet,startup,transfers,queries,scrape,nudges,latency,failure,page,clusters"

var (
	rounds   = flag.Int("rounds", 5, "interleaved rounds for each figure")
	large    = flag.Int("hosts", 10000, "hosts in the largest zone")
	peerPath = flag.String("peer", "", "the server of another commit, to compare with")
	sections = flag.String("only", allSections, "the sections to run")
	profiles = flag.String("profiles", "", "a directory for the servers' CPU and heap profiles")
	soakFor  = flag.Duration("soak", 0, "soak for so long instead")

	onlyStanza = flag.String("stanza", "", `run just one half of the clients section: "within" or "default"`)
)

// checkFlags finds now what would otherwise end a run after many minutes.
func checkFlags() error {
	for section := range strings.SplitSeq(*sections, ",") {
		if !slices.Contains(strings.Split(allSections, ","), section) {
			return fmt.Errorf("-only: %q is not one of %s", section, allSections)
		}
	}
	switch {
	case *rounds < 1:
		return errors.New("-rounds must be at least 1")
	case !slices.Contains([]string{"", "within", "default"}, *onlyStanza):
		return errors.New(`-stanza must be "within" or "default"`)
	case *large < 20:
		return errors.New("-hosts must be at least 20")
	}
	if *peerPath != "" {
		if _, err := exec.LookPath(*peerPath); err != nil {
			return fmt.Errorf("-peer: %w", err)
		}
	}
	if *profiles == "" {
		return nil
	}
	return os.MkdirAll(*profiles, 0o755)
}

// wanted reports whether any of these sections is to be run.
func wanted(names ...string) bool {
	return slices.ContainsFunc(strings.Split(*sections, ","), func(name string) bool { return slices.Contains(names, name) })
}
