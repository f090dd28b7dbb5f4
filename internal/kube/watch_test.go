package kube

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnOverloadedServerIsAskedForLess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		api.overloaded.Store(true)
		api.subscribe(t).untilChanges(10)
		assert.EqualValues(t, 1, api.lists.Load())
	})
}

func TestOnlyRealChangesArePassedOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		s := api.subscribe(t)
		api.once(`{"type":"MODIFIED","object":{"metadata":{"name":"a","resourceVersion":"11"},"size":10,"status":{"noise":1}}}
{"type":"MODIFIED","object":{"metadata":{"name":"a","resourceVersion":"12"},"size":"of the wrong type"}}
{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"13"}}}
{"type":"DELETED","object":{"metadata":{"name":"a","resourceVersion":"14"}}}`)
		s.untilChanges(10, 0, -1)
		assert.EqualValues(t, 1, api.lists.Load(), "a healthy watch never lists again")
	})
}

func TestBrokenWatchesAreNoticedWhileListsWork(t *testing.T) {
	for reason, handler := range map[string]http.HandlerFunc{
		"does not answer": func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		},
		`403 Forbidden: "no, [token]"`: func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"message":"no, s3cr3t"}`, http.StatusForbidden)
		},
		"closed early":      func(http.ResponseWriter, *http.Request) {},
		"invalid character": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"302 Found":         func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/elsewhere", http.StatusFound) },
	} {
		t.Run(reason, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api := newFakeAPI(t)
				s := api.subscribe(t)
				api.onWatch(handler)
				s.untilFailing(reason)
				first := s.healthAfter(0)
				assert.Equal(t, first.FailingSince, s.healthAfter(time.Minute).FailingSince, "the failure goes on without a break")
				api.watch.Store(nil)
				s.untilWell()
			})
		})
	}
}

func TestAForgottenVersionIsListedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		s := api.subscribe(t)
		api.version.Store(20)
		api.once(`{"type":"ERROR","object":{"kind":"Status","status":"Failure","code":410}}`)
		s.untilChanges(10, 20)
	})
}

func TestAServerRestoredFromBackupIsListedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		s := api.subscribe(t)
		api.version.Store(5)
		api.ends.send()
		s.untilChanges(10, 5)
	})
}

// Kubernetes updates a mounted Secret by swapping the ..data link.
func TestTokenAndCAFilesAreReadAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, dir := newFakeAPI(t), t.TempDir()
		mount := func(version, ca, token string) {
			write(t, filepath.Join(dir, version, "ca"), ca)
			write(t, filepath.Join(dir, version, "token"), token)
			require.NoError(t, os.Symlink(version, filepath.Join(dir, "..new")))
			require.NoError(t, os.Rename(filepath.Join(dir, "..new"), filepath.Join(dir, "..data")))
		}
		for _, name := range []string{"ca", "token"} {
			require.NoError(t, os.Symlink("..data/"+name, filepath.Join(dir, name)))
		}

		path := filepath.Join(dir, "config")
		s := api.subscribeWith(t, Credentials{File: path})
		s.untilFailing("no such file")

		mount("1", "not a certificate", "first")
		write(t, path, kubeconfig(api.URL, "certificate-authority: ca", "tokenFile: token"))
		s.untilFailing("root certificates")

		mount("2", string(api.ca()), "second\r\n")
		s.untilWell()
		assert.Equal(t, "Bearer second", *api.token.Load())

		mount("3", string(api.ca()), "third")
		s.until(func(c *assert.CollectT) { assert.Equal(c, "Bearer third", *api.token.Load()) })
	})
}

func TestALoneStalledWatchIsReplacedWithin30Seconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		s := api.subscribe(t)
		want := []int{10}
		for range 20 {
			api.stalls.send()
			synctest.Wait()
			api.change()
			want = append(want, int(api.version.Load()))
			s.healthAfter(30*time.Second + shortestBackoff)
			s.mu.Lock()
			assert.Equal(t, want, s.changes)
			s.mu.Unlock()
			s.untilWell()
			time.Sleep(shortWatchLength)
		}
	})
}

func TestARevokedPermissionIsNoticedWithin30Seconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		s := api.subscribe(t)
		time.Sleep(time.Minute)
		api.watch.Store(refuseWith(http.StatusForbidden, ""))
		assert.Contains(t, s.healthAfter(30*time.Second).Reason, "403")
	})
}

func TestRoutineEndsOfAWatchAreNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		s := api.subscribe(t)
		// A proxy may cut a long request.
		api.ends.send()
		time.Sleep(time.Minute)
		api.CloseClientConnections()
		// Changes that the long watch brings in time are no sign of a stall, and it is renewed on the way.
		for range 2 * longWatchLength / (10 * time.Second) {
			api.change()
			time.Sleep(10 * time.Second)
		}
		s.assertNeverFailed()
		assert.EqualValues(t, 1, api.lists.Load())
	})
}

func TestAListThatGetsA410IsAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		s := api.subscribe(t)
		api.everything.Store(refuseWith(http.StatusGone, ""))
		assert.Contains(t, s.healthAfter(30*time.Second).Reason, "410")
		api.everything.Store(nil)
		s.untilWell()
	})
}

func TestAWatchThatNeverCatchesUpIsDoubtedAndThenReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newFakeAPI(t)
		s := api.subscribe(t)
		api.onWatch(func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("timeoutSeconds") == "1" {
				api.serveWatch(w, r)
				return
			}
			api.watch.Store(nil)
			for pause(r.Context(), time.Second/(2*usefulObjectsPerSecond)) {
				fmt.Fprint(w, `{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"10"}}}`)
				w.(http.Flusher).Flush()
			}
		})
		api.ends.send()
		time.Sleep(2 * shortWatchLength)
		api.change()
		assert.False(t, s.healthAfter(30*time.Second).Failing())
		time.Sleep(longestDelivery)
		s.untilChanges(10, 11)
	})
}
