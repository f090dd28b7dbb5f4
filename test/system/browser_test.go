package system

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// browser is one tab of headless Chromium. It is driven through the DevTools pipe,
// because the command line can neither run a script nor make a window as narrow as a phone.
type browser struct {
	t        *testing.T
	commands *os.File
	output   *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
}

const browserPatience = time.Minute

func newBrowser(t *testing.T) *browser {
	theirInput, commands, err := os.Pipe()
	require.NoError(t, err)
	output, theirOutput, err := os.Pipe()
	require.NoError(t, err)
	// Chromium's other processes may write for a moment after it has ended, which would fail t.TempDir.
	profile, err := os.MkdirTemp("", "chromium") //nolint:usetesting // see above
	require.NoError(t, err)

	cmd := exec.Command("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--hide-scrollbars",
		"--remote-debugging-pipe", "--user-data-dir="+profile)
	cmd.ExtraFiles = []*os.File{theirInput, theirOutput}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, cmd.Start())
	theirInput.Close()
	theirOutput.Close()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it may have crashed
		_ = cmd.Wait()                                      // it reports the signal
		commands.Close()
		output.Close()
		os.RemoveAll(profile)
	})

	b := &browser{t: t, commands: commands, output: output, replies: bufio.NewReader(output)}
	var target struct{ TargetID string }
	b.call("Target.createTarget", parameters{"url": "about:blank"}, &target)
	var attached struct{ SessionID string }
	b.call("Target.attachToTarget", parameters{"targetId": target.TargetID, "flatten": true}, &attached)
	b.session = attached.SessionID
	return b
}

type parameters map[string]any

// call sends a DevTools command, and decodes its result. Each message ends with a zero byte.
func (b *browser) call(method string, params parameters, result any) {
	b.t.Helper()
	b.lastID++
	command, err := json.Marshal(struct {
		ID      int        `json:"id"`
		Session string     `json:"sessionId,omitempty"`
		Method  string     `json:"method"`
		Params  parameters `json:"params"`
	}{b.lastID, b.session, method, params})
	require.NoError(b.t, err)
	_, err = b.commands.Write(append(command, 0))
	require.NoError(b.t, err)

	require.NoError(b.t, b.output.SetReadDeadline(time.Now().Add(browserPatience)))
	for {
		message, err := b.replies.ReadBytes(0)
		require.NoError(b.t, err, "%s %v", method, params)
		var reply struct {
			ID            int
			Result, Error json.RawMessage
		}
		require.NoError(b.t, json.Unmarshal(message[:len(message)-1], &reply))
		if reply.ID != b.lastID {
			continue
		}
		require.Empty(b.t, string(reply.Error), method)
		if result != nil {
			require.NoError(b.t, json.Unmarshal(reply.Result, result))
		}
		return
	}
}

// emulate sets the window's size, and the colour scheme: light or dark.
func (b *browser) emulate(width, height int, scheme string) {
	size := parameters{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}
	b.call("Emulation.setDeviceMetricsOverride", size, nil)
	features := []parameters{{"name": "prefers-color-scheme", "value": scheme}}
	b.call("Emulation.setEmulatedMedia", parameters{"features": features}, nil)
}

func (b *browser) open(url string) {
	b.call("Page.navigate", parameters{"url": url}, nil)
	b.until(`document.readyState === "complete" && document.querySelector("main")`)
}

// follow runs a script that leads to another page, and waits for that.
func (b *browser) follow(script string) {
	b.t.Helper()
	from := b.value("location.href")
	b.value(script)
	require.Eventually(b.t, func() bool {
		var frames struct {
			FrameTree struct {
				Frame struct{ URL, URLFragment string }
			}
		}
		b.call("Page.getFrameTree", parameters{}, &frames)
		return frames.FrameTree.Frame.URL+frames.FrameTree.Frame.URLFragment != from
	}, browserPatience, 20*time.Millisecond)
	b.until(`document.readyState === "complete" && document.querySelector("main")`)
}

// value returns what a JavaScript expression comes to, as a string. It waits for a promise.
func (b *browser) value(expression string) string {
	b.t.Helper()
	var evaluated struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	script := "Promise.resolve(" + expression + ").then(String)"
	b.call("Runtime.evaluate", parameters{"expression": script, "awaitPromise": true}, &evaluated)
	require.Empty(b.t, string(evaluated.ExceptionDetails), expression)
	return evaluated.Result.Value
}

// until waits for a JavaScript condition.
func (b *browser) until(condition string) {
	b.t.Helper()
	b.value(`new Promise(done => { const look = () => (` + condition + `) ? done() : setTimeout(look, 20); look(); })`)
}

// text returns what the reader can see of the first element that matches a selector.
func (b *browser) text(selector string) string {
	b.t.Helper()
	return b.value(`document.querySelector("` + selector + `").innerText`)
}

// photograph keeps a picture of the window in the directory $SCREENSHOTS, if that is set.
func (b *browser) photograph(name string) {
	if directory := os.Getenv("SCREENSHOTS"); directory != "" {
		b.savePicture(filepath.Join(directory, name+".png"))
	}
}

func (b *browser) savePicture(file string) {
	var picture struct{ Data []byte }
	b.call("Page.captureScreenshot", parameters{}, &picture)
	require.NoError(b.t, os.WriteFile(file, picture.Data, 0o644))
}
