package proposal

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
