package page

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"example.com/coredns-activegroups/internal/view/report"
)

const rowsPerPage = 50

// listRequest is the list of hosts that a reader has asked for. The zero value asks for none.
type listRequest struct {
	// Typed is a search, and Cause the key of a cause. Either narrows the list.
	Typed, Cause string
	// Page counts from 1.
	Page int
}

func listRequestOf(query url.Values) listRequest {
	asked := listRequest{Typed: strings.TrimSpace(query.Get("host")), Cause: query.Get("cause")}
	if asked.Typed != "" || asked.Cause != "" || query.Has("page") {
		page, _ := strconv.Atoi(query.Get("page")) // anything else is the first page
		asked.Page = max(page, 1)
	}
	return asked
}

func (r listRequest) isMade() bool { return r.Page > 0 }

// Key names the cause in a link.
func (c cause) Key() string { return cmp.Or(c.Concern, report.Fine.String()) }

// pagedList is one page of a list.
type pagedList struct {
	listRequest
	Pages int
	// names has the whole list, with the hosts that need attention first.
	names []string
}

// pageOf gives the last page for one that is past the end, because lists shrink while they are read.
func (r listRequest) pageOf(o overview) pagedList {
	list := pagedList{listRequest: r}
	filter := report.NewSearch(r.Typed)
	for _, c := range o.causes {
		if r.Cause != "" && r.Cause != c.Key() {
			continue
		}
		for _, name := range c.Names {
			if filter.Finds(name) {
				list.names = append(list.names, name)
			}
		}
	}
	list.Pages = max((len(list.names)+rowsPerPage-1)/rowsPerPage, 1)
	list.Page = min(list.Page, list.Pages)
	return list
}

func (l pagedList) shown() []string { return first(l.names[(l.Page-1)*rowsPerPage:], rowsPerPage) }

// Link returns the address of the page that is some pages on, or "" if there is none.
func (l pagedList) Link(by int) string {
	if l.Page+by < 1 || l.Page+by > l.Pages {
		return ""
	}
	query := url.Values{"page": {strconv.Itoa(l.Page + by)}}
	for key, value := range map[string]string{"host": l.Typed, "cause": l.Cause} {
		if value != "" {
			query.Set(key, value)
		}
	}
	return "./?" + query.Encode() + "#hosts"
}
