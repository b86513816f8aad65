package history

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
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

// keyConditions writes keys as conditions on a table r, of a bounded length and in index order.
func keyConditions(keys []key) iter.Seq[string] {
	const maxKeys, maxScopes = 1000, 50
	return func(yield func(string) bool) {
		slices.SortFunc(keys, func(a, b key) int { return cmp.Or(cmp.Compare(a.scope, b.scope), cmp.Compare(a.hash, b.hash)) })
		for keys = slices.Compact(keys); len(keys) > 0; {
			var scopes []string
			for taken := 0; len(keys) > 0 && taken < maxKeys && len(scopes) < maxScopes; {
				scope := keys[0].scope
				var list []byte
				for ; len(keys) > 0 && keys[0].scope == scope && taken < maxKeys; keys, taken = keys[1:], taken+1 {
					list = append(strconv.AppendInt(list, keys[0].hash, 10), ',')
				}
				scopes = append(scopes, fmt.Sprintf("r.scope = %d AND r.hash IN (%s)", scope, list[:len(list)-1]))
			}
			if !yield(strings.Join(scopes, " OR ")) {
				return
			}
		}
	}
}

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
	call.Model, call.Branch = storableName(call.Model), storableName(call.Branch)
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

// maxNameBytes lets a model and a branch fit one entry of an index.
const maxNameBytes = 500

func storableName(name string) string {
	return cutTo(strings.ToValidUTF8(name, "\uFFFD"), maxNameBytes)
}

// cutTo shortens valid text to whole characters of at most limit bytes.
func cutTo(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "")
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
