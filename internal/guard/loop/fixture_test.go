package loop

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A use is one tool call of a scripted agent.
type use struct {
	tool, input, output string
	outcome             event.Outcome
	subagent            string
	// beside makes the call at once with the one before.
	beside bool
	// pause passes before the call.
	pause time.Duration
}

type script []use

func tool(name, input, output string) script {
	return script{{tool: name, input: input, output: output, outcome: event.Succeeded}}
}

func sh(command, output string) script {
	input, _ := json.Marshal(map[string]string{"command": command})
	return tool("Bash", string(input), output)
}

func read(path, text string) script { return tool("Read", `{"file_path":"`+path+`"}`, text) }

func edit(path, from, to string) script {
	return tool("Edit", `{"file_path":"`+path+`","old_string":"`+from+`","new_string":"`+to+`"}`, "The file "+path+" has been updated.")
}

func seq(parts ...script) script { return slices.Concat(parts...) }

func times(n int, parts ...script) script { return slices.Repeat(seq(parts...), n) }

// each plays a round for each of the values, which "|" separates, in the place of "§".
func each(values string, parts ...script) (all script) {
	for value := range strings.SplitSeq(values, "|") {
		all = append(all, seq(parts...).with(func(u *use) {
			u.input, u.output = strings.ReplaceAll(u.input, "§", value), strings.ReplaceAll(u.output, "§", value)
		})...)
	}
	return all
}

func atOnce(parts ...script) script {
	s := seq(parts...).with(func(u *use) { u.beside = true })
	s[0].beside = false
	return s
}

func (s script) with(change func(*use)) script {
	s = slices.Clone(s)
	for i := range s {
		change(&s[i])
	}
	return s
}

func (s script) ends(o event.Outcome) script  { return s.with(func(u *use) { u.outcome = o }) }
func (s script) fails() script                { return s.ends(event.Failed) }
func (s script) says(output string) script    { return s.with(func(u *use) { u.output = output }) }
func (s script) by(subagent string) script    { return s.with(func(u *use) { u.subagent = subagent }) }
func (s script) after(d time.Duration) script { return s.with(func(u *use) { u.pause = d }) }

// records gives one whole sighting of each call. Calls take a second, and begin two apart.
func (s script) records() []event.Record {
	var records []event.Record
	at := time.Unix(1000, 0)
	for i, u := range s {
		if !u.beside {
			at = at.Add(2*time.Second + u.pause)
		}
		records = append(records, event.Record{
			Kind: event.KindToolCall, ID: strconv.Itoa(i), Name: u.tool, Subagent: u.subagent, Outcome: u.outcome,
			Start: at, End: at.Add(time.Second), Tool: &event.ToolUse{Input: u.input, Output: u.output},
		})
	}
	return records
}

// sightings gives the calls as a transcript does: those made at once, and then their results.
func (s script) sightings() []event.Record {
	var all, results []event.Record
	for i, r := range s.records() {
		if !s[i].beside {
			all, results = append(all, results...), nil
		}
		call, result := split(r)
		all, results = append(all, call), append(results, result)
	}
	return append(all, results...)
}

func split(r event.Record) (call, result event.Record) {
	call, result = r, r
	call.End, call.Outcome, call.Tool = time.Time{}, "", &event.ToolUse{Input: r.Tool.Input}
	result.Start, result.Name, result.Tool = time.Time{}, "", &event.ToolUse{Output: r.Tool.Output}
	return call, result
}

// A watcher merges sightings for a detector, as the pipeline does.
type watcher struct {
	*Detector
	known map[string]event.Record
}

func watch(threshold int) watcher { return watcher{NewDetector(threshold), map[string]event.Record{}} }

func (w watcher) see(sightings ...event.Record) (loops []event.Loop) {
	for _, r := range sightings {
		before, seen := w.known[r.ID]
		w.known[r.ID] = r
		if seen {
			w.known[r.ID] = event.Merge(before, r)
		}
		if found, ok := w.Observe(Step{Call: w.known[r.ID], Print: PrintOf(r), Finished: r.Outcome != "" && before.Outcome == ""}); ok {
			loops = append(loops, found)
		}
	}
	return loops
}

func (s script) loops() []event.Loop { return watch(3).see(s.sightings()...) }
