package guard

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

var ours = SubjectOf(event.Session{Agent: "robot", ID: "s"}, 0)

func step(via event.Source, session, subagent string) adapter.Passage {
	origin := adapter.Origin{Agent: adapter.Identity{Type: "robot"}, SessionID: session, PID: 7}
	return adapter.Passage{Origin: origin, Subagent: subagent, Via: via, TakesHint: true}
}

var request, hook = step(event.SourceProxy, "s", ""), step(event.SourceHook, "s", "")

type rig struct {
	*Guard
	t    *testing.T
	told []event.Action
}

type outcome struct {
	adapter.Admission
	err error
}

func newRig(t *testing.T, file string) *rig {
	r := &rig{t: t}
	r.Guard = New(Options{LoopThreshold: 3, HoldLimit: time.Hour, File: file, Tell: func(_ Subject, done event.Intervention) {
		r.told = append(r.told, done.Action)
	}})
	r.must(nil, r.Load())
	return r
}

// withHalted runs a test on a fake clock, with the session "s" halted.
func withHalted(t *testing.T, test func(*rig)) {
	file := filepath.Join(t.TempDir(), "guard.json")
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, file)
		r.pass(request)
		r.must(r.Halt(ours))
		test(r)
	})
}

func (r *rig) must(_ []event.Payload, err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) try(ctx context.Context, p adapter.Passage) chan outcome {
	done := make(chan outcome, 1)
	go func() {
		admission, err := r.Admit(ctx, p)
		done <- outcome{admission, err}
	}()
	synctest.Wait()
	return done
}

func (r *rig) pass(p adapter.Passage) adapter.Admission {
	r.t.Helper()
	done := r.try(r.t.Context(), p)
	if len(done) == 0 {
		r.t.Fatal("the step is held")
	}
	got := <-done
	r.must(nil, got.err)
	return got.Admission
}

func (r *rig) held(p adapter.Passage) chan outcome {
	r.t.Helper()
	done := r.try(r.t.Context(), p)
	if len(done) != 0 || !r.Holds(p) {
		r.t.Fatal("the step is not held")
	}
	return done
}

func TestHoldCoversSubagentsAndNoOtherSession(t *testing.T) {
	withHalted(t, func(r *rig) {
		own, subagent := r.held(hook), r.held(step(event.SourceProxy, "s", "a"))
		r.pass(step(event.SourceProxy, "other", ""))
		r.pass(step(event.SourceProxy, "", ""))
		r.Resume(ours)
		if a, b := <-own, <-subagent; a.err != nil || b.err != nil || a.Hint != "" {
			r.t.Errorf("released with %+v and %+v", a, b)
		}
	})
}

func TestSessionThatNeverCameToTheGateIsRefusedWithAdvice(t *testing.T) {
	r := newRig(t, "")
	_, haltErr := r.Halt(ours)
	_, steerErr := r.Steer(ours, "hint", "")
	for _, err := range []error{haltErr, steerErr} {
		if !errors.Is(err, event.ErrCannotControl) || !strings.Contains(err.Error(), "amp run") || !strings.Contains(err.Error(), "only if the agent's hooks") {
			t.Errorf("err = %v", err)
		}
	}
	r.must(r.Steer(ours, "hint", "socket"))
}

func TestHintGoesOutOnceAndTheProxyKeepsItsPlace(t *testing.T) {
	const text = "say \"no\"\n<b>Makefile</b>"
	withHalted(t, func(r *rig) {
		waiting := r.held(request)
		r.must(r.Steer(ours, text, ""))
		first := <-waiting
		if !strings.HasSuffix(first.Hint, "\n"+text) || r.pass(hook).Hint != "" {
			r.t.Fatalf("hint = %q, or a second step got it too", first.Hint)
		}
		first.Settle(false, "")
		if r.pass(step(event.SourceProxy, "s", "a")).Hint != "" {
			r.t.Error("a subagent took its parent's hint")
		}
		r.pass(request).Settle(true, "call_1")
		later := r.pass(request)
		if later.Hint != "" || !slices.Equal(later.Placed, []adapter.PlacedHint{{Text: first.Hint, Anchor: "call_1"}}) {
			r.t.Errorf("a later request gets %+v", later)
		}
		if !slices.Equal(r.told, []event.Action{event.ActionHintSent}) {
			r.t.Errorf("told %v", r.told)
		}
	})
}

func TestHintIsLeftToHooksUnlessTheRequestItselfWasHeld(t *testing.T) {
	withHalted(t, func(r *rig) {
		reluctant := request
		reluctant.PrefersHooks = true
		waiting := r.held(reluctant)
		r.held(step(event.SourceHook, "s", "a"))
		r.must(r.Steer(ours, "first", ""))
		if (<-waiting).Hint == "" {
			r.t.Error("the held request went on without the hint")
		}
		r.must(r.Steer(ours, "second", ""))
		if r.pass(reluctant).Hint != "" || !strings.HasSuffix(r.pass(hook).Hint, "second") {
			r.t.Error("the hint did not go by the hook")
		}
	})
}

func TestHoldOutlastsRetriesAndRestartsAndEndsTheTurnAtItsLimit(t *testing.T) {
	withHalted(t, func(r *rig) {
		time.Sleep(5 * time.Hour) // the limit runs from the first step, not from the halt
		ctx, hangUp := context.WithTimeout(r.t.Context(), 40*time.Minute)
		defer hangUp()
		if got := <-r.try(ctx, request); !errors.Is(got.err, context.DeadlineExceeded) {
			r.t.Fatalf("a hang-up gave %v", got.err)
		}
		r.Forget(ours)
		r.Save()

		r = newRig(r.t, r.options.File)
		endless := hook
		endless.CannotEnd = true
		retry, stays, began := r.held(request), r.held(endless), time.Now()
		if got := <-retry; got.err == nil || !strings.Contains(got.err.Error(), "amp resume") || time.Since(began) != 20*time.Minute {
			r.t.Errorf("after %v the retry got %v", time.Since(began), got.err)
		}
		if r.Holds(request) || (<-r.try(r.t.Context(), request)).err == nil || len(stays) != 0 {
			r.t.Error("the hold let go by itself")
		}
		if halt, _ := r.Standing(ours); halt == nil || !slices.Equal(r.told, []event.Action{event.ActionTurnEnded}) {
			r.t.Errorf("halt = %v, told %v", halt, r.told)
		}
		r.Resume(ours)
		r.Save()
		newRig(r.t, r.options.File).pass(request)
	})
}

func TestNewerFileIsAnErrorAndIsLeftAlone(t *testing.T) {
	for _, text := range []string{`{"version":2}`, `{"version":2,"subjects":{}}`} {
		file := filepath.Join(t.TempDir(), "guard.json")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		err := New(Options{File: file}).Load()
		if after, _ := os.ReadFile(file); err == nil || !strings.Contains(err.Error(), file) || string(after) != text {
			t.Errorf("Load = %v, and left %s", err, after)
		}
	}
}

func TestDamagedFileIsPutAsideAndDiagnosed(t *testing.T) {
	for _, text := range []string{"", "{}", "null", `{"version":1,"subj`, `{"version":1,"subjects":7}`} {
		file := filepath.Join(t.TempDir(), "guard.json")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		g := New(Options{File: file})
		err := g.Load()
		if kept, keptErr := os.ReadFile(file + damagedSuffix); err != nil || keptErr != nil || string(kept) != text || len(g.Diagnose()) != 1 {
			t.Errorf("of %q: Load = %v, kept %q (%v), and Diagnose = %v", text, err, kept, keptErr, g.Diagnose())
		}
	}
}

func TestFileSavedWithABOMKeepsItsHolds(t *testing.T) {
	file := filepath.Join(t.TempDir(), "guard.json")
	g := New(Options{File: file})
	g.subjects[ours] = &ward{Subject: ours, Hold: &hold{}}
	text, _, err := g.encode()
	if err == nil {
		err = os.WriteFile(file, append([]byte("\ufeff"), text...), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	g = New(Options{File: file})
	if err := g.Load(); err != nil || g.subjects[ours] == nil {
		t.Errorf("Load = %v, with the holds %v", err, g.subjects)
	}
}

func TestFailedSaveIsTriedAgain(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "missing")
	synctest.Test(t, func(t *testing.T) {
		g := New(Options{File: filepath.Join(folder, "guard.json")})
		g.subjects[ours] = &ward{Subject: ours, Hold: &hold{}}
		g.Save()
		go func() { _ = g.Run(t.Context()) }()
		failed := len(g.Diagnose())
		if err := os.Mkdir(folder, 0o700); err != nil {
			t.Fatal(err)
		}
		time.Sleep(saveRetry)
		synctest.Wait()
		if left := g.Diagnose(); failed != 1 || len(left) != 0 {
			t.Errorf("%d findings without the folder, and %v with it", failed, left)
		}
	})
}

func TestFailedSaveIsDiagnosed(t *testing.T) {
	withHalted(t, func(r *rig) {
		r.options.File = filepath.Join(r.options.File, "no such folder", "guard.json")
		if r.Save(); len(r.Diagnose()) != 1 || !r.Holds(request) {
			r.t.Errorf("findings = %v", r.Diagnose())
		}
	})
}

func TestBadHintsAreRefused(t *testing.T) {
	for text, want := range map[string]string{" \n": "empty", strings.Repeat("x", 8193): "8193 bytes", "\xff": "UTF-8"} {
		if err := CheckHint(text); !errors.Is(err, event.ErrBadHint) || !strings.Contains(err.Error(), want) {
			t.Errorf("err = %v, want %s", err, want)
		}
	}
}

func TestHintForASubagentThatHasGoneReachesItsParent(t *testing.T) {
	looper := step(event.SourceProxy, "s", "a")
	for name, c := range map[string]struct {
		then  func(*rig)
		taker adapter.Passage
	}{
		"another ends":          {func(r *rig) { r.SawTurnEnd(ours, "b", event.Succeeded) }, looper},
		"its parent rests":      {func(r *rig) { r.SawTurnEnd(ours, "", event.Succeeded) }, looper},
		"it ends":               {func(r *rig) { r.SawTurnEnd(ours, "a", event.Succeeded) }, request},
		"the user presses Esc":  {func(r *rig) { r.SawTurnEnd(ours, "", event.Interrupted) }, request},
		"the agent exits":       {func(r *rig) { r.Forget(ours) }, request},
		"the hold's limit ends": {func(r *rig) { <-r.held(looper) }, request},
	} {
		t.Run(name, func(t *testing.T) {
			withHalted(t, func(r *rig) {
				r.subjects[ours].Hold.Subagent = "a"
				c.then(r)
				r.must(r.Steer(ours, "hint", ""))
				if r.pass(c.taker).Hint == "" {
					r.t.Errorf("%q got no hint", c.taker.Subagent)
				}
			})
		})
	}
}

func TestManySessionsPushOutNoHint(t *testing.T) {
	withHalted(t, func(r *rig) {
		r.must(r.Steer(ours, "hint", ""))
		time.Sleep(time.Second)
		for i := range maxSubjects + 1 {
			r.pass(step(event.SourceProxy, strconv.Itoa(i), ""))
		}
		if r.pass(request).Hint == "" || len(r.subjects) != maxSubjects {
			r.t.Errorf("the hint is lost, or %d sessions are not the limit", len(r.subjects))
		}
	})
}
