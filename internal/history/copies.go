package history

import (
	"cmp"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func copyKey(tenant, session, call string) key {
	return key{copyScope, hashOf(tenant, session+"\x00"+call)}
}

// supersedeCopies keeps a model call that came in an export from counting
// beside its original, whichever of the two arrives first.
func (t *transaction) supersedeCopies(arrivals []arrival) error {
	anyCopies := t.anyCopies
	var hashes []int64
	for _, a := range arrivals {
		if a.scope == copyScope {
			anyCopies = true
			if known, err := t.hasOriginal(*a.record); err != nil {
				return err
			} else if known {
				hashes = append(hashes, a.hash)
			}
		}
	}
	if !anyCopies {
		return nil
	}
	for _, a := range arrivals {
		if r := a.record; r.Kind == event.KindModelCall && r.Session.Agent != event.Recorded && !r.Call.Superseded {
			hashes = append(hashes, copyKey(r.Session.Tenant, r.Session.ID, cmp.Or(r.ID, r.Call.RequestID)).hash)
		}
	}
	if err := t.loadKeys(copyScope, hashes); err != nil {
		return err
	}
	for _, hash := range hashes {
		if r := t.rows[key{copyScope, hash}]; r != nil && r.Live != nil {
			copied, call := *r.Live, *r.Live.Call
			call.Superseded, copied.Call = true, &call
			r.Live = &copied
		}
	}
	return nil
}

// hasOriginal looks under the provider's id, and under an id that holds only within the session.
func (t *transaction) hasOriginal(copied event.Record) (known bool, err error) {
	session, call, _ := copied.CopyOf()
	tenant := copied.Session.Tenant
	err = t.scan(`SELECT EXISTS (SELECT 1 FROM sessions s CROSS JOIN records r
		WHERE s.name = ? AND s.tenant = ? AND s.agent <> ? AND r.scope = s.id AND r.hash = ? AND r.hidden = 0)
		OR EXISTS (SELECT 1 FROM records WHERE scope IN (?, ?) AND hash = ? AND hidden = 0)`,
		[]any{session, tenant, event.Recorded, hashOf(string(event.KindModelCall), call), int64(callScope), int64(requestScope), hashOf(tenant, call)}, &known)
	return known, err
}
