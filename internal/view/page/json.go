package page

import (
	"bufio"
	"bytes"
	"encoding/json"
	"net/http"
	"time"

	"example.com/coredns-activegroups/internal/failover/result"
	"example.com/coredns-activegroups/internal/view/report"
)

const jsonBufferBytes = 32 << 10

// jsonReport is a report whose hosts have yet to be described. With thousands of hosts the whole
// JSON takes megabytes, so each host is described only when the reader is ready for it.
type jsonReport struct {
	describer report.Describer
	hosts     []*result.Host
	// explained is the canonical name of the host that comes with its evidence, if any.
	explained string
	// beforeHosts ends with the opening bracket of the list of hosts, and afterHosts starts with the closing one.
	beforeHosts, afterHosts []byte
}

func (h *handler) serveJSON(w http.ResponseWriter, r *http.Request) {
	prepared, err := h.prepareJSON(report.NewSearch(r.FormValue("host")))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	if host := hostFor(prepared.describer.Result, report.NewSearch(r.FormValue("explain"))); host != nil {
		prepared.explained = host.Name
	}
	w.Header().Set("Content-Type", "application/json")
	if err := h.writeJSON(bufio.NewWriterSize(w, jsonBufferBytes), prepared); err != nil {
		// It is too late for a status code. This closes the connection, so that a part is not taken for the whole.
		panic(http.ErrAbortHandler)
	}
}

// prepareJSON never uses the overview, because the command line decides by the JSON whether a drain is safe.
func (h *handler) prepareJSON(filter report.Search) (jsonReport, error) {
	h.makingJSON.Lock()
	defer h.makingJSON.Unlock()

	view := h.view(filter)
	described := view.WithoutHosts(time.Now())
	described.Transitions = filter.Among(view.Transitions)
	text, err := marshalWithSections(described, view.Sections)
	if err != nil {
		return jsonReport{}, err
	}
	// No earlier field has this key, and no string can hold it, because a string's quotes are escaped.
	const startOfHosts = `"hosts":[`
	split := bytes.Index(text, []byte(startOfHosts)) + len(startOfHosts)
	return jsonReport{
		describer:   view.Describer,
		hosts:       view.HostsByUrgency(filter),
		beforeHosts: text[:split],
		afterHosts:  text[split:],
	}, nil
}

// writeJSON holds no lock while it writes, so a slow reader holds up no other.
func (h *handler) writeJSON(out *bufio.Writer, prepared jsonReport) error {
	// A bufio.Writer keeps its first error, and returns it from every later call.
	_, _ = out.Write(prepared.beforeHosts)
	for i, host := range prepared.hosts {
		text, err := h.marshalHost(prepared, host)
		if err != nil {
			return err
		}
		if i > 0 {
			_ = out.WriteByte(',')
		}
		if _, err := out.Write(text); err != nil {
			return err
		}
	}
	_, _ = out.Write(prepared.afterHosts)
	return out.Flush()
}

func (h *handler) marshalHost(prepared jsonReport, host *result.Host) ([]byte, error) {
	h.makingJSON.Lock()
	defer h.makingJSON.Unlock()
	if host.Name == prepared.explained {
		return json.Marshal(prepared.describer.Explain(host))
	}
	return json.Marshal(prepared.describer.Host(host))
}
