package grid

import (
	"crypto/rand"
	"net/http"
	"slices"
)

const cookieName = "ibapauth"

// admit accepts a live session, or else starts one for the right password.
func (g *Grid) admit(w http.ResponseWriter, r *http.Request) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if cookie, err := r.Cookie(cookieName); err == nil {
		return slices.Contains(g.sessions, cookie.Value)
	}
	if username, password, _ := r.BasicAuth(); username != Username || password != g.password {
		return false
	}
	// A grid's cookie is a quoted list with commas.
	session := "ip=127.0.0.1,client=API,user=" + Username + "," + rand.Text()
	g.sessions = append(g.sessions, session)
	g.logins++
	w.Header().Add("Set-Cookie", cookieName+`="`+session+`"; httponly; Path=/; secure`)
	return true
}

// Logins counts the sessions that were started.
func (g *Grid) Logins() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.logins
}

// ExpireSessions makes every cookie worthless.
func (g *Grid) ExpireSessions() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sessions = nil
}

// Password returns the account's password.
func (g *Grid) Password() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.password
}

// ChangePassword ends every session. It leaves Credentials as they are.
func (g *Grid) ChangePassword() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.password, g.sessions = rand.Text(), nil
}
