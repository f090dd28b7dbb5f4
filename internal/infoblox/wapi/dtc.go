package wapi

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
)

const (
	pageSize = 1000
	maxPages = 100
)

// Server is a dtc:server.
type Server struct {
	// Ref changes with the name, so it is good only for a moment.
	Ref  string `json:"_ref"`
	Name string `json:"name"`
	// Held is the object's own `disable` switch, which only an administrator sets.
	Held   bool `json:"disable"`
	Health struct {
		Availability string `json:"availability"`
	} `json:"health"`
	Attributes map[string]Attribute `json:"extattrs"`
}

// Attribute is an extensible attribute, whose value may be of several types.
type Attribute struct {
	Value json.RawMessage `json:"value"`
}

// Attribute returns an attribute's value if it is one string, and else "".
func (s Server) Attribute(name string) (value string) {
	_ = json.Unmarshal(s.Attributes[name].Value, &value) // it stays empty
	return value
}

// Failing reports whether DTC's own monitors have found the server down.
func (s Server) Failing() bool { return s.Health.Availability == "RED" }

// Passing reports whether DTC's own monitors have found the server up. It may be neither passing nor failing.
func (s Server) Passing() bool {
	return s.Health.Availability == "GREEN" || s.Health.Availability == "YELLOW"
}

// Servers returns every server whose extensible attribute has the value.
func (c *Client) Servers(ctx context.Context, attribute, value string) ([]Server, error) {
	type page struct {
		Result []Server `json:"result"`
		Next   string   `json:"next_page_id"`
	}
	query := url.Values{
		"*" + attribute:     {value},
		"_return_fields":    {"name,disable,health,extattrs"},
		"_paging":           {"1"},
		"_return_as_object": {"1"},
		"_max_results":      {strconv.Itoa(pageSize)},
	}
	var servers []Server
	for range maxPages {
		got, err := read[page](ctx, c, request{object: "dtc:server", query: query})
		if err != nil {
			return nil, err
		}
		servers = append(servers, got.Result...)
		if got.Next == "" {
			return servers, nil
		}
		query = url.Values{"_page_id": {got.Next}}
	}
	return nil, fmt.Errorf("the grid has more than %d pages of servers", maxPages)
}

// State says on which grid members a server is enabled. Both lists are sorted.
type State struct {
	EnabledOn  []string `json:"enabled_on"`
	DisabledOn []string `json:"disabled_on"`
}

// Empty reports whether the server is on no member at all.
func (s State) Empty() bool { return len(s.EnabledOn)+len(s.DisabledOn) == 0 }

func (s State) String() string {
	return fmt.Sprintf("enabled on %q, disabled on %q", s.EnabledOn, s.DisabledOn)
}

type target struct {
	Object string `json:"dtc_object"`
}

type enableInput struct {
	target
	On []string `json:"enable_on"`
}

// disableInput has every input, because the grid wants even those that it ignores.
type disableInput struct {
	target
	On               []string `json:"disable_on"`
	Timeframe        string   `json:"disable_timeframe"`
	StopMonitoring   bool     `json:"disable_health_monitoring"`
	Delayed          bool     `json:"delayed_disable"`
	DelaySeconds     int      `json:"delayed_disable_time"`
	TimeframeSeconds int      `json:"specific_time_disable"`
}

func function[Input target | enableInput | disableInput](name string, input Input) request {
	body, _ := json.Marshal(input) // these types cannot fail
	return request{object: "dtc", query: url.Values{"_function": {name}}, body: body}
}

// State returns a server's state.
func (c *Client) State(ctx context.Context, ref string) (State, error) {
	state, err := read[State](ctx, c, function("dtc_get_object_grid_state", target{ref}))
	slices.Sort(state.EnabledOn)
	slices.Sort(state.DisabledOn)
	return state, err
}

// Set enables or disables a server on some members. It asks only once: after an
// error, read the state to learn what happened.
func (c *Client) Set(ctx context.Context, ref string, enabled bool, members []string) error {
	r := function("dtc_object_enable", enableInput{target{ref}, members})
	if !enabled {
		r = function("dtc_object_disable", disableInput{
			target: target{ref}, On: members, Timeframe: "UNTIL_MANUAL_ENABLING", DelaySeconds: 1, TimeframeSeconds: 1,
		})
	}
	type result struct {
		Status string `json:"failback_status"`
	}
	got, err := call[result](ctx, c, r)
	if err == nil && got.Status != "SUCCESS" {
		err = fmt.Errorf("the grid replied with failback_status %.40q", got.Status)
	}
	return err
}
