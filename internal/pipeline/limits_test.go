package pipeline_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

func TestCallsPastThoseThatWaitForAPriceStayUnpriced(t *testing.T) {
	models := dollarAToken{}
	withOptions(t, pipeline.Options{Price: models.cost, PricesVersion: func() string { return fmt.Sprint(len(models)) }}, func(r *rig) {
		out := r.start(1)
		for i := range 10_001 {
			out.Emit(usage(strconv.Itoa(i), 1))
		}
		models["m"] = true
		if got := costOf(r.instance(1).Stats.Usage); got != "10000 false" {
			r.t.Errorf("the cost is %s", got)
		}
	})
}

func TestOnlyTheLatestFactsCanBeAddedTo(t *testing.T) {
	withRig(t, func(r *rig) {
		out := r.start(1)
		for i := range 257 {
			out.Emit(usage(strconv.Itoa(i), 1))
		}
		out.Emit(usage("0", 1001), usage("1", 11))
		if got := r.instance(1).Stats.OutputTokens; got != 257+10 {
			r.t.Errorf("%d tokens, want the second call's increase and not the first's", got)
		}
	})
}

func TestFilesPastThoseThatAreNamedAreCountedTogether(t *testing.T) {
	withRig(t, func(r *rig) {
		out := r.start(1)
		for i := range 21 {
			out.Skip(strconv.Itoa(i), errors.New("bad"))
		}
		told := fmt.Sprint(r.Diagnose())
		if strings.Count(told, "the last because") != 20 || !strings.Contains(told, "skipped 1 more") {
			r.t.Error(told)
		}
	})
}

func TestNotesPastThoseThatWaitForASessionAreDropped(t *testing.T) {
	withLaunched(t, func(l *launched) {
		var want []string
		for i := range 513 {
			l.tunnel(strconv.Itoa(i), true)
			want = append(want, fmt.Sprint(i, " in first"))
		}
		l.callIn("first")
		l.expectNotes(want[:512]...)
	})
}

func TestOtherNotesOfEvidenceAreBounded(t *testing.T) {
	kept := &merging{facts: map[string]event.Record{}}
	withOptions(t, pipeline.Options{History: kept}, func(r *rig) {
		for i := range 513 {
			r.Witness(adapter.Evidence{Origin: adapter.Origin{Agent: robot, SessionID: "s"}, Notes: []event.Record{event.HookNote("amp", strconv.Itoa(i))}})
		}
		if len(kept.facts) != 512 {
			r.t.Errorf("%d notes are kept", len(kept.facts))
		}
	})
}
