package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"example.com/coredns-activegroups/internal/kubectl/fleet"
	"example.com/coredns-activegroups/internal/kubectl/views"
)

const (
	shortestInterval = 100 * time.Millisecond
	// The clusters' objects are read again after this many intervals, because a list costs an API server much more
	// than a view costs a name server. Without a view the reasons come from them, so a new TXT brings that forward.
	intervalsPerRead         = 15
	intervalsPerReadOnChange = 3

	clearScreen = "\x1b[H\x1b[2J"
)

// watcher keeps a snapshot up to date.
type watcher struct {
	*app
	snapshot *snapshot
	// sinceRead counts the intervals since the clusters were read, and txtChanged is set if a TXT has changed in them.
	sinceRead  int
	txtChanged bool
	// readErr is set while no cluster can be read, so that the snapshot has old objects.
	readErr error
}

// watch shows the status until it is interrupted.
func (a *app) watch(ctx context.Context, names []string, flags statusFlags) error {
	s, err := a.read(ctx)
	if err != nil {
		return err
	}
	a.noteGaps(s)
	s.hear(ctx)
	w := &watcher{app: a, snapshot: s}
	defer func() { views.Close(w.snapshot.viewServers) }()

	var previous *statusFacts
	for {
		r, err := w.snapshot.status(ctx, names, flags.all || a.output != "")
		if ctx.Err() != nil {
			return nil
		}
		if err != nil && previous == nil {
			return err
		}
		facts := factsOf(r, w.remarks(err))
		if err := w.show(r, facts, previous); err != nil {
			return err
		}
		previous = facts
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(flags.interval):
		}
		w.refresh(ctx)
	}
}

// remarks returns what a single status would say on stderr. statusErr may be nil.
func (w *watcher) remarks(statusErr error) []string {
	remarks := w.snapshot.missingViews()
	if w.readErr != nil {
		remarks = append(remarks, "going by the objects that were last read, because "+w.readErr.Error())
	}
	if statusErr != nil {
		remarks = append(remarks, statusErr.Error())
	}
	return remarks
}

func (w *watcher) refresh(ctx context.Context) {
	w.sinceRead++
	before := w.snapshot.heard
	w.snapshot.hear(ctx)
	w.txtChanged = w.txtChanged || !w.snapshot.heard.SameTXT(before)
	needsReasons := w.txtChanged && !w.snapshot.heard.HasView()
	if w.sinceRead >= intervalsPerRead || (needsReasons && w.sinceRead >= intervalsPerReadOnChange) {
		w.readAgain(ctx)
	}
}

func (w *watcher) readAgain(ctx context.Context) {
	w.sinceRead = 0
	w.txtChanged = false
	fresh, err := w.read(ctx)
	w.readErr = err
	if err != nil {
		return
	}
	if !fresh.Complete() {
		// A name server outlives its cluster's API, and that is when its answers matter most.
		fresh.nameServers = slices.Concat(fresh.nameServers, w.snapshot.nameServers)
		slices.Sort(fresh.nameServers)
		fresh.nameServers = slices.Compact(fresh.nameServers)
		fresh.viewServers = w.viewServers(fresh)
	}
	views.Close(w.snapshot.viewServers)
	w.snapshot = fresh
	fresh.hear(ctx)
}

// show redraws a terminal. Anything else gets the whole status once, and then only what changes.
func (w *watcher) show(r statusResult, facts, previous *statusFacts) error {
	if height, isTerminal := terminalHeight(w.out); isTerminal && w.output == "" {
		return redraw(w.out, watchScreen{r, facts.remarks}, height)
	}
	if previous == nil && w.output == "" {
		return w.print(watchScreen{r, facts.remarks})
	}
	changes := facts.changesSince(previous)
	switch {
	case len(changes) == 0:
		return nil
	case w.output == "":
		return w.print(changes)
	case w.output == "yaml":
		fmt.Fprintln(w.out, "---")
	}
	return w.print(r)
}

// terminalHeight counts out as a terminal only if it can be redrawn.
func terminalHeight(out io.Writer) (height int, isTerminal bool) {
	file, isFile := out.(*os.File)
	if !isFile || enableEscapes(file) != nil {
		return 0, false
	}
	_, height, err := term.GetSize(int(file.Fd()))
	return height, err == nil
}

// redraw cuts what does not fit, so that the first lines stay in sight. A height of 0 is unknown.
func redraw(out io.Writer, screen watchScreen, height int) error {
	var text bytes.Buffer
	if err := (&app{out: &text}).print(screen); err != nil {
		return err
	}
	lines := slices.Collect(strings.Lines(text.String()))
	footer := "At " + time.Now().UTC().Format(time.RFC3339) + ". Ctrl-C ends the watch."
	if height > 1 && len(lines) >= height {
		footer += fmt.Sprintf(" %d more lines do not fit.", len(lines)-height+1)
		lines = lines[:height-1]
	}
	_, err := io.WriteString(out, clearScreen+strings.Join(lines, "")+footer)
	return err
}

type watchScreen struct {
	statusResult
	remarks []string
}

func (s watchScreen) printText(t *textWriter) {
	s.statusResult.printText(t)
	for _, remark := range s.remarks {
		t.line("note: %s", remark)
	}
}

// statusFacts is a status as sentences that hold no age, so that two of them differ only if something has happened.
type statusFacts struct {
	headline string
	remarks  []string
	// general has the other sentences on the whole system.
	general []string
	hosts   []string
	byHost  map[string][]string
}

func factsOf(r statusResult, remarks []string) *statusFacts {
	facts := &statusFacts{
		headline: r.Summary.Headline,
		remarks:  remarks,
		general:  slices.Concat(r.sources(), remarks),
		byHost:   map[string][]string{},
	}
	for _, host := range r.Hosts {
		var sentences []string
		for _, group := range host.Groups {
			sentences = append(sentences, fmt.Sprintf("%s is %s (%s)", group.Name, group.State, host.causeOf(group)))
		}
		agreement := "the name servers and their TXT agree"
		if problem := host.txtProblem(); problem != "" {
			agreement = fmt.Sprintf(problem, "this") + ": " + host.dispute()
		}
		facts.hosts = append(facts.hosts, host.Name)
		facts.byHost[host.Name] = append(sentences, agreement)
	}
	return facts
}

// statusChanges are lines that each get the time.
type statusChanges []string

func (c statusChanges) printText(t *textWriter) {
	now := time.Now().UTC().Format(time.RFC3339)
	for _, change := range c {
		t.line("%s %s", now, change)
	}
}

// changesSince gives hosts that changed alike one line. previous may be nil.
func (f *statusFacts) changesSince(previous *statusFacts) statusChanges {
	if previous == nil {
		previous = &statusFacts{}
	}
	var changes statusChanges
	if f.headline != previous.headline {
		changes = append(changes, f.headline)
	}
	changes = append(changes, notIn(f.general, previous.general)...)
	for _, ended := range notIn(previous.general, f.general) {
		changes = append(changes, "Ended: "+ended)
	}

	var hosts namesByText
	for _, name := range f.hosts {
		if news := notIn(f.byHost[name], previous.byHost[name]); len(news) > 0 {
			hosts.add(strings.Join(news, "; "), name)
		}
	}
	for _, name := range previous.hosts {
		if f.byHost[name] == nil {
			hosts.add("no cluster that was read has it", name)
		}
	}
	for _, text := range hosts.texts {
		changes = append(changes, fleet.FirstFew(hosts.names[text])+": "+text)
	}
	return changes
}

func notIn(sentences, others []string) []string {
	return slices.DeleteFunc(slices.Clone(sentences), func(sentence string) bool { return slices.Contains(others, sentence) })
}
