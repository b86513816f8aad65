package loop

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func wantLoops(t *testing.T, what string, got []event.Loop, want int) {
	t.Helper()
	if len(got) != want {
		t.Fatalf("%s: %d loops, want %d: %+v", what, len(got), want, got)
	}
}

// progress is n calls that all differ.
func progress(n int) (s script) {
	for i := range n {
		s = append(s, edit("a.go", "x", strconv.Itoa(i))...)
	}
	return s
}

func TestLoopNamesItsPatternAndItsCalls(t *testing.T) {
	for want, s := range map[string]script{
		"repeat 3 [1 2 3] Bash failed 3 times in the same way":                           times(3, noMakefile),
		"repeat 3 [1 2 3] Read ran 3 times with the same result":                         stuck["reading one file"],
		"repeat 3 [1 2 3] search ran 3 times with the same input":                        stuck["spans with no result"],
		"cycle 3 [1 2 3 4 5 6] The same calls went round 3 times: plan, search":          stuck["a cycle of spans with no result"],
		"same_error 3 [1 3 5] Edit and calls like it failed 3 times with the same error": stuck["a failing edit with reads between"],
	} {
		loops := seq(progress(1), s).loops()
		wantLoops(t, want, loops, 1)
		var ids []string
		for _, c := range loops[0].Evidence {
			ids = append(ids, c.ID)
		}
		if got := fmt.Sprintf("%s %d %v %s", loops[0].Pattern, loops[0].Count, ids, loops[0].Summary); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEpisodeIsReportedOnceHoweverLong(t *testing.T) {
	wantLoops(t, "a repeat", times(3*minWindow, noMakefile).loops(), 1)
	wantLoops(t, "a cycle", times(minWindow, stuck["an edit and its undoing"]).loops(), 1)
	wantLoops(t, "a repeat that turns to variations", seq(times(3, noMakefile), each("-B|-k|-s", sh("make §", noMakefile[0].output).fails())).loops(), 1)
}

func TestLoopAfterProgressIsANewEpisode(t *testing.T) {
	wantLoops(t, "the same loop", seq(times(3, redTest), progress(2), times(3, redTest)).loops(), 2)
	wantLoops(t, "another loop", seq(times(3, redTest), times(3, noMakefile)).loops(), 2)
}

func TestNewTurnStartsTheCountAgain(t *testing.T) {
	w, calls := watch(3), times(8, noMakefile).records()
	w.see(calls[:2]...)
	w.Reset("")
	wantLoops(t, "two calls in each turn, all sighted again", w.see(calls[:4]...), 0)
	wantLoops(t, "the turn's third call", w.see(calls[4]), 1)
	w.Reset("")
	wantLoops(t, "the same loop in the next turn", w.see(calls[5:]...), 1)
}

func TestLongPauseStartsTheCountAgain(t *testing.T) {
	for pause, want := range map[time.Duration]int{maxPause - time.Second: 1, maxPause: 0} {
		wantLoops(t, pause.String(), seq(times(2, noMakefile), noMakefile.after(pause), noMakefile).loops(), want)
	}
}

func TestSlowCallIsNoPause(t *testing.T) {
	calls := times(3, redTest.after(time.Hour)).records()
	for i := range calls {
		calls[i].End = calls[i].Start.Add(time.Hour)
	}
	wantLoops(t, "calls of an hour each", watch(3).see(calls...), 1)
}

func TestCallsOutsideTheWindowAreForgotten(t *testing.T) {
	for later, want := range map[int]int{minWindow - 3: 1, minWindow - 2: 0} {
		calls := seq(times(3, noMakefile), progress(later)).records()
		w := watch(3)
		w.see(calls[1:]...)
		wantLoops(t, fmt.Sprint("a first call told after ", later, " others"), w.see(calls[0]), want)
	}
}

func TestThresholdIsHowManyRoundsMakeALoop(t *testing.T) {
	for threshold, want := range map[int]int{-1: 2, 1: 2, 2: 2, 3: 3, 7: 7, 40: 40} {
		for _, round := range []script{noMakefile, progress(2), progress(maxPeriod)} {
			w, calls := watch(threshold), times(want, round).records()
			what := fmt.Sprintf("threshold %d, rounds of %d", threshold, len(round))
			wantLoops(t, what+", one call short", w.see(calls[:len(calls)-1]...), 0)
			loops := w.see(calls[len(calls)-1])
			wantLoops(t, what, loops, 1)
			if l := loops[0]; l.Count != want || len(l.Evidence) != min(len(calls), maxEvidence) {
				t.Errorf("%s: count %d with %d calls as evidence", what, l.Count, len(l.Evidence))
			}
		}
	}
}

func TestSubagentsAreCountedApart(t *testing.T) {
	wantLoops(t, "two calls each", times(2, noMakefile, noMakefile.by("a"), noMakefile.by("b")).loops(), 0)

	w, calls := watch(3), each("1|2|3", edit("a.go", "x", "§"), noMakefile.by("a")).records()
	w.see(calls[:4]...)
	w.Reset("")
	loops := w.see(calls[4:]...)
	wantLoops(t, "a subagent's loop across its parent's work and turns", loops, 1)
	if loops[0].Subagent != "a" {
		t.Errorf("the loop is of %q, want a", loops[0].Subagent)
	}
}

func TestCallMovesToTheSubagentThatALaterSightingNames(t *testing.T) {
	w := watch(3)
	for _, r := range seq(noMakefile.by("a"), noMakefile.by("b"), noMakefile.by("c"), times(2, noMakefile)).records() {
		unnamed := r
		unnamed.Subagent = ""
		wantLoops(t, "call "+r.ID, w.see(unnamed, r), 0)
	}
}

func TestManySubagentsNeverPushOutTheRootAgent(t *testing.T) {
	s := times(2, noMakefile, noMakefile.by("quiet"))
	for i := range maxAgents {
		s = append(s, redTest.by(strconv.Itoa(i))...)
	}
	loops := seq(s, noMakefile.by("quiet"), noMakefile).loops()
	wantLoops(t, "after many subagents", loops, 1)
	if loops[0].Subagent != "" {
		t.Errorf("the loop is of %q, want the root agent", loops[0].Subagent)
	}
}

func TestTimeToGoIsProgressAndOtherTimesAreNoise(t *testing.T) {
	for output, want := range map[string]int{"§s left": 0, "ETA 00:§": 0, "time remaining: §s": 0, "10:00:§ no space left on device": 1} {
		wantLoops(t, output, each("30|20|10", sh("./copy", output)).loops(), want)
	}
}

func TestLongResultsDifferAnywhereAndHaveNoiseAtTheirEnds(t *testing.T) {
	filler := strings.Repeat("a line of the log\n", outputEnd/10)
	wantLoops(t, "times at the ends", each("9|10|110", sh("./ci", "took §s\n"+filler+filler+"took §s\n")).loops(), 1)
	wantLoops(t, "progress in the middle", each("1|2|3", sh("./ci", filler+"step §\n"+filler)).loops(), 0)
}

func TestCallsOfOneReplyAreOneAttemptEvenIfRunInTurn(t *testing.T) {
	for parents, want := range map[string]int{"aaa": 0, "aab": 0, "abc": 1} {
		calls := times(3, noMakefile).records()
		for i := range calls {
			calls[i].Parent = parents[i : i+1]
		}
		wantLoops(t, "replies "+parents, watch(3).see(calls...), want)
	}
}

func TestMissingArgumentsAreTakenForNoneUntilASourceGivesThem(t *testing.T) {
	wantLoops(t, "a tool with no arguments", times(3, tool("list_tables", "", "none")).loops(), 1)

	w := watch(3)
	for _, r := range healthy["the same edit in many files"].records() {
		call, result := split(r)
		bare := call
		bare.Tool = nil
		wantLoops(t, "call "+r.ID, w.see(bare, call, bare, result), 0)
	}
}

// fromThreeSources tells of each call by a transcript, by a proxy that sees it
// a little later and with a heading, and by a hook that has no result.
func fromThreeSources(s script) (sources [3][]event.Record) {
	sources[0] = s.sightings()
	for _, r := range s.with(func(u *use) { u.output = "Wall time: 1 seconds\nOutput:\n" + u.output }).sightings() {
		if r.Outcome != "" {
			r.End = r.End.Add(500 * time.Millisecond)
		}
		sources[1] = append(sources[1], r)
	}
	sources[2] = slices.DeleteFunc(s.sightings(), func(r event.Record) bool { return r.Outcome != "" })
	return sources
}

func TestSourcesMayRunAheadOfEachOtherByAnyAmount(t *testing.T) {
	for _, table := range []map[string]script{healthy, stuck} {
		for name, s := range table {
			want := len(s.loops())
			for seed := range uint64(5) {
				random, sources := rand.New(rand.NewPCG(seed, 0)), fromThreeSources(s)
				var mixed []event.Record
				for len(sources[0])+len(sources[1])+len(sources[2]) > 0 {
					source := &sources[random.IntN(len(sources))]
					n := random.IntN(len(*source) + 1)
					mixed, *source = append(mixed, (*source)[:n]...), (*source)[n:]
				}
				if got := len(watch(3).see(mixed...)); got != want {
					t.Errorf("%s, seed %d: %d loops, want %d", name, seed, got, want)
					break
				}
			}
		}
	}
}

func TestLoopIsFoundOnceInAnyOrderOfSightings(t *testing.T) {
	for _, name := range []string{"a failing command", "durations aside", "an edit and its undoing", "one error under other flags"} {
		sources := fromThreeSources(stuck[name])
		all := slices.Concat(sources[:]...)
		for seed := range uint64(50) {
			rand.New(rand.NewPCG(seed, 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
			wantLoops(t, fmt.Sprint(name, ", seed ", seed), watch(3).see(all...), 1)
		}
	}
}
