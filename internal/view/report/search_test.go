package report

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatIsPastedFindsItsHost(t *testing.T) {
	hosts := []string{"shop.example.com", "*.apps.example.com", "*.example.com"}
	for typed, want := range map[string]string{
		"Shop.Example.com.\n":                            "shop.example.com",
		"https://ann@shop.example.com:8443/cart?a=b#top": "shop.example.com",
		"shop.example.com/cart":                          "shop.example.com",
		"shop.example.com:443":                           "shop.example.com",
		"https://shop.example.com/100%":                  "shop.example.com",
		"*.apps.example.com":                             "*.apps.example.com",
		"http://a.b.apps.example.com/":                   "*.apps.example.com",
		"mail.example.com":                               "*.example.com",
		"example.org":                                    "",
	} {
		search := NewSearch(typed)
		assert.Equal(t, want, search.Host(func(host string) bool { return slices.Contains(hosts, host) }), typed)
		assert.Equal(t, want != "", slices.ContainsFunc(hosts, search.Finds), typed)
	}
}
