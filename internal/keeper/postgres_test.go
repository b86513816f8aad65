package keeper

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/pgtest"
)

func TestQueuedRecordsOutlastAnOutageOfPostgreSQL(t *testing.T) {
	server := pgtest.New(t)
	k := newKeeper(t, Options{URL: server.Database(t)})
	call := func(id string) []event.Record {
		return []event.Record{{
			Kind: event.KindModelCall, ID: id, Session: event.Session{Agent: "agent", ID: "s"}, Start: time.Now(), Call: &event.ModelCall{Model: "m"},
		}}
	}
	run(t, k)
	must(t, k.Write(t.Context(), call("before")))

	server.Stop()
	k.Keep(call("queued"))
	if err := k.Write(t.Context(), call("refused")); !errors.Is(err, history.ErrUnavailable) {
		t.Errorf("Write: %v", err)
	}
	told := fmt.Sprint(k.Diagnose(t.Context()))
	if !strings.Contains(told, "PostgreSQL is not available") || strings.Contains(told, pgtest.Password) {
		t.Errorf("Diagnose: %s", told)
	}

	server.Restart(t)
	awaitRequests(t, k, 2)
	eventually(t, "no problem", func() bool { return problems(t, k) == "" })
	if _, err := os.Stat(k.database.path()); err == nil {
		t.Error("there is a file too")
	}
}
