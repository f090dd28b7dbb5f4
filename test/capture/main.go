// Command capture records what the real operator writes, for unit tests and benchmarks.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"example.com/coredns-activegroups/test/lab"
)

var echo = lab.Host{Name: "echo." + lab.Zone}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: capture DIRECTORY")
	}
	if err := capture(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func capture(ctx context.Context, dir string) error {
	l, err := lab.Start(ctx, lab.Options{Progress: os.Stderr})
	if err != nil {
		return err
	}
	defer l.Close()
	one, two := l.Clusters[0], l.Clusters[1]
	if err := l.Publish(echo); err != nil {
		return err
	}
	if err := l.Await(ctx, func() error { return l.Settled(echo.Name, one, two) }); err != nil {
		return err
	}
	authoritative, err := one.Authoritative()
	if err != nil {
		return err
	}
	name := authoritative[0].Metadata.Name

	for _, object := range []struct {
		cluster    *lab.Cluster
		path, file string
	}{
		{one, lab.RecordsPath + "/" + name, "authoritative.json"},
		{one, lab.RecordsPath + "/" + echo.RecordName(), "source-demo-01.json"},
		{two, lab.RecordsPath + "/" + echo.RecordName(), "source-demo-02.json"},
		{one, lab.ProbesPath + "/" + one.ProbeName(echo), "probe.json"},
	} {
		var raw json.RawMessage
		if err := object.cluster.Call(http.MethodGet, object.path, nil, &raw); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, object.file), append(raw, '\n'), 0o644); err != nil {
			return err
		}
	}

	states, err := failover(ctx, one, two, name)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "failover.jsonl"), states, 0o644)
}

// failover returns a line for each spec that the authoritative record has while
// the failing cluster is dropped.
func failover(ctx context.Context, survivor, failing *lab.Cluster, name string) (lines []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, lab.Patience)
	defer cancel()
	body, err := survivor.Open(ctx, http.MethodGet, lab.RecordsPath+"?watch=true&fieldSelector=metadata.name="+name, nil)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	failing.App.Fail(echo.Name)

	var last []byte
	for events := json.NewDecoder(body); ; {
		var event struct{ Object lab.Record }
		if err := events.Decode(&event); err != nil {
			return nil, err
		}
		record := lab.ZoneRecord(name, echo.Name, event.Object.Spec.Endpoints...)
		line, err := json.Marshal(record)
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(line, last) {
			lines, last = append(append(lines, line...), '\n'), line
		}
		if slices.Equal(slices.Compact(record.Leads(echo.Name)), []string{survivor.Gateway}) {
			return lines, nil
		}
	}
}
