package history

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A key is an [event.Key] as the database holds it.
type key struct{ scope, hash int64 }

// Most records have their session's row id for a scope, which keeps a
// session's keys side by side in the index. These have another.
const (
	// callScope holds the model calls that have a response id.
	callScope = 0
	// requestScope holds those that have only a request id.
	requestScope = -1
	// copyScope holds those that came in an export: see [event.Record.CopyOf].
	copyScope = math.MinInt64
)

// factScope holds the KindSession records of a session.
func factScope(session int64) int64 { return requestScope - session }

// keyOf returns a sighting's natural key. One that has none is known by what it says.
func keyOf(r event.Record, session int64) (key, error) {
	if origin, call, ok := r.CopyOf(); ok {
		return copyKey(r.Session.Tenant, origin, call), nil
	}
	switch request, hasRequest := requestHash(r); {
	case r.IsSelfNamed():
		return key{session, hashOf(string(r.Kind), r.ID)}, nil
	case r.Kind == event.KindModelCall && r.ID != "":
		return key{callScope, hashOf(r.Session.Tenant, r.ID)}, nil
	case hasRequest:
		return key{requestScope, request}, nil
	case r.Kind == event.KindSession:
		session = factScope(session)
	case r.ID != "":
		return key{session, hashOf(string(r.Kind), r.ID)}, nil
	}
	r.Source, r.Copied, r.Fallback = 0, false, false
	content, err := encode(r)
	return key{session, hashOf("", content)}, err
}

func requestHash(r event.Record) (int64, bool) {
	if r.Kind != event.KindModelCall || r.Call.RequestID == "" {
		return 0, false
	}
	return hashOf(r.Session.Tenant, r.Call.RequestID), true
}

func hashOf(space, id string) int64 {
	text := binary.AppendUvarint(make([]byte, 0, 128), uint64(len(space)))
	sum := sha256.Sum256(append(append(text, space...), id...))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// maxCount is more tokens than any call has, and few enough that no sum overflows.
const maxCount = 10_000_000_000

// storable returns a sighting in the form that survives storage unchanged.
// A time or a count that cannot be true becomes unknown.
func storable(r event.Record) event.Record {
	r.Replay, r.Start, r.End = false, storableTime(r.Start), storableTime(r.End)
	if r.Kind != event.KindModelCall {
		return r
	}
	var call event.ModelCall
	if r.Call != nil {
		call = *r.Call
	}
	call.Model, call.Branch = strings.ToValidUTF8(call.Model, "\uFFFD"), strings.ToValidUTF8(call.Branch, "\uFFFD")
	if t := call.Tokens; t != nil {
		least := min(t.Input, t.CacheRead, t.CacheWrite, t.CacheWrite1h, t.Output, t.Reasoning, call.WebSearches)
		most := max(t.Input, t.CacheRead, t.CacheWrite, t.CacheWrite1h, t.Output, t.Reasoning, call.WebSearches)
		if least < 0 || most > maxCount {
			call.Tokens = nil
		}
	}
	if r.Call == nil || call != *r.Call {
		r.Call = new(call)
	}
	return r
}

func storableTime(t time.Time) time.Time {
	const year9999 = 253_370_764_800
	if seconds := t.Unix(); seconds <= 0 || seconds >= year9999 {
		return time.Time{}
	}
	return t.UTC()
}

// began returns the time that a record is filed, priced and pruned under.
func began(r event.Record) time.Time {
	if r.Start.IsZero() {
		return r.End
	}
	return r.Start
}
