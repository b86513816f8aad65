package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// LocalHost stands, in a filter or a report, for the empty host of what was not forwarded.
const LocalHost = "local"

// HostName returns the name of a session's or an instance's host.
func HostName(host string) string { return cmp.Or(host, LocalHost) }

// hostNameSQL is the [HostName] of sessions s.
const hostNameSQL = "coalesce(nullif(s.host, ''), '" + LocalHost + "')"

// onHost keeps sessions s to a host's, if one is named.
func (c *clause) onHost(name string) {
	if name == LocalHost {
		c.and("s.host IN ('', ?)", name)
	} else if name != "" {
		c.and("s.host = ?", name)
	}
}

// HostedID returns ID@HOST, which tells s from another host's session with its id.
func (s Session) HostedID() string { return s.ID + "@" + HostName(s.Host) }

// maxReadings is how many of a name's last @s are tried as the start of its host.
const maxReadings = 4

// readings yields each id and host that a name may be: first the whole, with no
// host, since both an id and a host may hold an @.
func readings(name string) iter.Seq2[string, string] {
	return func(yield func(id, host string) bool) {
		more, id := yield(name, ""), name
		for n := 0; more && n < maxReadings; n++ {
			at := strings.LastIndexByte(id, '@')
			if at < 0 {
				return
			}
			id = id[:at]
			more = at == len(name)-1 || yield(id, name[at+1:])
		}
	}
}

// FindSession returns the session with an id or UUID, or the only one whose id
// begins so. It looks among a tenant's, or among all if that is empty. An id or
// its start may be followed by @HOST.
func (s *Store) FindSession(ctx context.Context, tenant, idOrPrefix string) (Session, error) {
	return s.findSession(ctx, tenant, "", idOrPrefix)
}

// Narrow takes f's Session as [Store.FindSession] does, looks for it among f's
// tenant's and host's, and returns the filter that keeps to what it found.
func (s *Store) Narrow(ctx context.Context, f Filter) (Filter, error) {
	if f.Session == "" {
		return f, nil
	}
	found, err := s.findSession(ctx, f.Tenant, f.Host, f.Session)
	f.Session, f.Host, f.Tenant = found.ID, HostName(found.Host), cmp.Or(f.Tenant, found.Tenant)
	return f, err
}

func (s *Store) findSession(ctx context.Context, tenant, host, name string) (Session, error) {
	for id, named := range readings(name) {
		if host != "" && named != "" && named != host {
			continue
		}
		if found, err := s.matchSession(ctx, tenant, cmp.Or(host, named), id); !errors.Is(err, ErrNotFound) {
			return found, err
		}
	}
	return Session{}, fmt.Errorf("%w: %q", ErrNotFound, name)
}

// nameAmong returns the plainest name that finds s alone, when matches all fit what was asked.
func (s Session) nameAmong(matches []Session, asked string) string {
	rivals := slices.DeleteFunc(slices.Clone(matches), func(other Session) bool { return other.UUID == s.UUID || other.ID != s.ID })
	switch {
	case len(rivals) == 0 && s.ID != asked:
		return s.ID
	case slices.ContainsFunc(rivals, func(other Session) bool { return other.HostedID() == s.HostedID() }):
		return s.UUID
	}
	return s.HostedID()
}

// hostAndIDSQL groups by session. No host's name has a line break.
const hostAndIDSQL = hostNameSQL + " || '\n' || s.name"

// nameSessions turns keys of hostAndIDSQL into ids, with @HOST where two rows have the same.
func nameSessions(rows []UsageRow) {
	hosts := map[string]int{}
	for _, row := range rows {
		_, id, _ := strings.Cut(row.Key, "\n")
		hosts[id]++
	}
	for i, row := range rows {
		host, id, _ := strings.Cut(row.Key, "\n")
		if rows[i].Key = cmp.Or(id, unknownKey); hosts[id] > 1 {
			rows[i].Key += "@" + host
		}
	}
}
