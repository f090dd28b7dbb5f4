package dnsutil

import (
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWithinAgreesWithPackageDNS(t *testing.T) {
	names := []string{
		".", "com.", "example.com.", "a.example.com.", "xexample.com.", "example.net.",
		`a\.example.com.`, `a\\.example.com.`, `a\\\.example.com.`,
	}
	for _, name := range names {
		for _, zone := range names {
			assert.Equal(t, dns.IsSubDomain(zone, name), Within(name, zone), "%s in %s", name, zone)
		}
	}
}

func TestNames(t *testing.T) {
	assert.Equal(t, "a.example.com.", Canonical(" A.Example.com "))
	assert.Equal(t, "a.example.com", Display("a.example.com."))
	assert.Equal(t, "com.", Parent(`a\.example.com.`))
	assert.Equal(t, ".", Parent("com."))
	assert.Equal(t, ".", Parent("."))
	assert.Equal(t, "a.com.", Join("a", "com."))
	assert.Equal(t, "a.", Join("a", "."))

	zones := []string{"example.com.", "k.example.com.", "com."}
	assert.Equal(t, "k.example.com.", Closest(zones, "a.k.example.com."))
	assert.Equal(t, "example.com.", Closest(zones, "ak.example.com."))
	assert.Empty(t, Closest(zones, "example.net."))
}

func TestCheckName(t *testing.T) {
	longest := strings.Repeat(strings.Repeat("x", 63)+".", 3) + strings.Repeat("x", 61) + "."
	for _, name := range []string{"*._sip.a-1.example.com.", "0/25.2.0.192.in-addr.arpa.", longest} {
		require.NoError(t, CheckName(name))
	}
	for name, want := range map[string]string{
		"a b.example.com.":            "it holds ' '",
		"é.example.com.":              "it holds 'é'",
		"":                            "empty or too long",
		".":                           "empty or too long",
		"a..example.com.":             "empty or too long",
		strings.Repeat("x", 64) + ".": "empty or too long",
		Display(longest) + "x.":       "empty or too long",
	} {
		assert.ErrorContains(t, CheckName(name), want)
	}
}

func TestTXTStringsAreSplitBeforeTheyAreEscaped(t *testing.T) {
	assert.Equal(t, []string{""}, TXTStrings(""))
	assert.Equal(t, []string{strings.Repeat(`\\`, 255)}, TXTStrings(strings.Repeat(`\`, 255)))
	assert.Equal(t, []string{strings.Repeat("x", 255), "y"}, TXTStrings(strings.Repeat("x", 255)+"y"))
}
