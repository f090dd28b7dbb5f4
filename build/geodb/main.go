// Command geodb writes the demo geo database that the stock Corefile opens.
// It is a module of its own, so that its library stays out of the product's.
package main

import (
	"bytes"
	"log"
	"net"
	"os"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"
)

var places = []struct {
	country, continent string
	networks           []string
}{
	{"IE", "EU", []string{"127.0.100.0/24", "10.89.100.0/24"}},
	{"US", "NA", []string{"127.0.200.0/24", "10.89.200.0/24"}},
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: geodb OUTPUT.MMDB")
	}
	if err := write(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func write(path string) error {
	tree, err := mmdbwriter.New(mmdbwriter.Options{
		// The reader chooses its schema by this name.
		DatabaseType:            "GeoLite2-City",
		Description:             map[string]string{"en": "Made-up locations for private networks"},
		IncludeReservedNetworks: true,
		// A fixed time makes the image reproducible.
		BuildEpoch: 1,
	})
	if err != nil {
		return err
	}
	for _, place := range places {
		for _, cidr := range place.networks {
			_, network, err := net.ParseCIDR(cidr)
			if err != nil {
				return err
			}
			if err := tree.Insert(network, mmdbtype.Map{
				"country":   mmdbtype.Map{"iso_code": mmdbtype.String(place.country)},
				"continent": mmdbtype.Map{"code": mmdbtype.String(place.continent)},
			}); err != nil {
				return err
			}
		}
	}
	var database bytes.Buffer
	if _, err := tree.WriteTo(&database); err != nil {
		return err
	}
	return os.WriteFile(path, database.Bytes(), 0o644)
}
