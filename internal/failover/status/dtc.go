package status

// Action is what is done to a DTC server.
type Action string

// The actions.
const (
	Enable  Action = "enable"
	Disable Action = "disable"
)

// Change is one step of a plan for Infoblox DTC.
type Change struct {
	Scope  string `json:"scope"`
	Server string `json:"server"`
	Group  string `json:"group"`
	Action Action `json:"action"`
	// Members are the grid members on which the server changes.
	Members []string `json:"members"`
	Before  string   `json:"before"`
	Why     string   `json:"why"`
}

// DTC is the state of one infobloxdtc stanza. Only a replica that reads the
// grid has pending changes and notes.
type DTC struct {
	Installation string   `json:"installation"`
	Mode         string   `json:"mode"`
	Writer       bool     `json:"writer"`
	Role         string   `json:"role"`
	Pending      []Change `json:"pending"`
	// Notes say where the grid is left to differ from the decision.
	Notes    []string `json:"notes"`
	Failures []string `json:"failures"`
}
