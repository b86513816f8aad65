package canonical

import (
	"cmp"
	"slices"
)

// An Export is a log with its snapshot.
type Export struct {
	Log
	Normalized Normalized `json:"normalized"`
}

// Normalized is a log in figures.
type Normalized struct {
	SessionID    string         `json:"session_id"`
	Goal         string         `json:"goal"`
	StartedAt    Time           `json:"started_at"`
	EndedAt      Time           `json:"ended_at,omitzero"`
	Outcome      string         `json:"outcome"`
	EventCount   int            `json:"event_count"`
	IntentCount  int            `json:"intent_count"`
	Verification Verifications  `json:"verification"`
	FilesTouched []string       `json:"files_touched"`
	Kinds        map[string]int `json:"kinds"`
}

// Verifications counts the events of kind verification by their result.
type Verifications struct {
	Pass    int `json:"pass"`
	Fail    int `json:"fail"`
	Unknown int `json:"unknown"`
}

// Snapshot sums a log up. A write that failed touched no file.
func Snapshot(log Log) Normalized {
	n := Normalized{
		SessionID: log.SessionID, Goal: log.Goal, StartedAt: log.StartedAt, EndedAt: log.EndedAt,
		Outcome: "unknown", EventCount: len(log.Events), FilesTouched: []string{}, Kinds: map[string]int{},
	}
	intents := map[string]bool{}
	for _, e := range log.Events {
		n.Kinds[e.Kind]++
		switch e.Kind {
		case kindIntent:
			intents[e.intentID()] = true
		case kindEnd:
			n.Outcome = cmp.Or(e.member("outcome").Str, "unknown")
		case kindFileOp:
			n.FilesTouched = append(n.FilesTouched, e.filesTouched()...)
		case "verification":
			n.Verification.add(e.member("result").Str)
		}
	}
	slices.Sort(n.FilesTouched)
	n.IntentCount, n.FilesTouched = len(intents), slices.Compact(n.FilesTouched)
	return n
}

func (e Event) filesTouched() []string {
	if e.detail("failed").Bool() {
		return nil
	}
	files := []string{cmp.Or(e.member("target").Str, e.Scope.File)}
	for _, file := range e.detail("files").Array() {
		files = append(files, file.Str)
	}
	return slices.DeleteFunc(files, func(file string) bool { return file == "" })
}

func (v *Verifications) add(result string) {
	switch result {
	case "pass":
		v.Pass++
	case "fail":
		v.Fail++
	default:
		v.Unknown++
	}
}
