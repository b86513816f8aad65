package recorder

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/logbook"
	"github.com/agent-monitor-proxy/amp/internal/pgtest"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

func TestReplicasNumberOneSessionsEventsWithoutAClash(t *testing.T) {
	url := pgtest.URL(t)
	replica := func() *Recorder {
		k := keeper.New(keeper.Options{Dir: t.TempDir(), URL: url})
		t.Cleanup(func() { _ = k.Close() })
		ingest := func(ctx context.Context, submissions ...pipeline.Submission) error {
			s := submissions[0]
			for i := range s.Records {
				s.Records[i].Session = event.Session{Agent: event.Recorded, ID: s.From.SessionID}
			}
			return k.Write(ctx, s.Records)
		}
		return New(logbook.New(logbook.Options{Keeper: k, Ingest: ingest}), Auto{})
	}
	use := func(r *Recorder, name, args string) (Result, error) {
		tools := RecordTools()
		tool := tools[slices.IndexFunc(tools, func(tool Tool) bool { return tool.Name == name })]
		return r.Use(t.Context(), tool, Client{Name: "client"}, json.RawMessage(args))
	}
	replicas := []*Recorder{replica(), replica()}
	if _, err := use(replicas[0], "record_session_start", `{"goal": "share"}`); err != nil {
		t.Fatal(err)
	}
	var calls errgroup.Group
	seqs := make([]int64, 12)
	for i := range seqs {
		calls.Go(func() error {
			result, err := use(replicas[i%2], "record_intent", `{"title": "next"}`)
			seqs[i], _ = result["seq"].(int64)
			return err
		})
	}
	if err := calls.Wait(); err != nil {
		t.Fatal(err)
	}
	if slices.Sort(seqs); seqs[0] != 2 || len(slices.Compact(slices.Clone(seqs))) != len(seqs) {
		t.Errorf("the events are numbered %v", seqs)
	}
}
