package tcplimit

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/coredns/caddy"
)

// wrapFunc returns the server to run in place of the given one.
type wrapFunc func(caddy.Server) (caddy.Server, error)

// wrapServersOf makes caddy run wrapped servers for a Corefile whose directives have all been set up.
//
// CoreDNS has no hook for a TCP listener. Its server type cannot be wrapped either, because
// dnsserver.GetConfig needs the instance's context to be CoreDNS's own. So the context is
// replaced for one call, MakeServers, which is the next that caddy makes.
func wrapServersOf(corefile caddy.Context, wrap wrapFunc) error {
	for _, instance := range caddy.Instances() {
		field, err := privateField[caddy.Context](instance, "context")
		if err != nil {
			return err
		}
		if *field == corefile {
			*field = &wrappingContext{Context: corefile, field: field, wrap: wrap}
			return nil
		}
	}
	return errors.New("cannot limit TCP connections: caddy does not list the instance that is starting")
}

type wrappingContext struct {
	caddy.Context
	// field is where the instance keeps its context.
	field *caddy.Context
	wrap  wrapFunc
}

func (c *wrappingContext) MakeServers() ([]caddy.Server, error) {
	*c.field = c.Context
	servers, err := c.Context.MakeServers()
	if err != nil {
		return nil, err
	}
	for i, server := range servers {
		servers[i], err = c.wrap(server)
		if err != nil {
			return nil, err
		}
	}
	return servers, nil
}

// privateField returns a pointer to an unexported field. It checks the name and the type,
// so that a CoreDNS that has changed either fails at start, and does not run without limits.
func privateField[Field, Struct any](owner *Struct, name string) (*Field, error) {
	field := reflect.ValueOf(owner).Elem().FieldByName(name)
	if !field.IsValid() || field.Type() != reflect.TypeFor[Field]() {
		return nil, fmt.Errorf("cannot limit TCP connections: %T has no field %s of type %s",
			owner, name, reflect.TypeFor[Field]())
	}
	return (*Field)(field.Addr().UnsafePointer()), nil
}
