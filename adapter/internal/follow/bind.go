package follow

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// StartError is how far a process's start time can be out.
const StartError = time.Second

// maxRetired is how many sessions are remembered to have been left. Past it
// the oldest may be taken for a process's new one.
const maxRetired = 1024

// A binder gives sessions to processes.
type binder struct {
	// retired has the time until which a session's changes are those of a
	// process that has left it.
	retired map[string]time.Time
}

// bind takes the instances oldest first.
func (b *binder) bind(instances []*instance) {
	stated := map[string]bool{}
	for _, in := range instances {
		if id := in.stated(); id != "" {
			stated[id] = true
			if s, found := in.candidate(id); found {
				b.move(in, s)
			}
		}
	}
	guessed := slices.DeleteFunc(slices.Clone(instances), func(in *instance) bool { return in.stated() != "" })
	taken := maps.Clone(stated)
	for _, in := range guessed {
		if stated[in.session.ID] {
			in.session = Session{} // It was a wrong guess.
		} else if s, found := in.candidate(in.session.ID); found {
			in.session = s
		}
		taken[in.session.ID] = true
	}
	// Each process gets the session that it made, before any is taken to have moved on.
	free := b.free(guessed, taken)
	for _, least := range []claim{mayHaveMade, wentBack} {
		free = slices.DeleteFunc(free, func(s Session) bool {
			in := b.ownerOf(s, guessed, least)
			if in != nil {
				b.move(in, s)
			}
			return in != nil
		})
	}
}

// free lists the sessions that no process has or has just left, oldest first.
func (b *binder) free(instances []*instance, taken map[string]bool) []Session {
	free := map[string]Session{}
	for _, in := range instances {
		for _, s := range in.candidates {
			if !taken[s.ID] && s.Modified.After(b.retired[s.ID]) {
				free[s.ID] = s
			}
		}
	}
	return slices.SortedFunc(maps.Values(free), func(a, b Session) int {
		return cmp.Or(a.Created.Compare(b.Created), a.Modified.Compare(b.Modified), cmp.Compare(a.ID, b.ID))
	})
}

// A claim is how a process can have come to a session. A greater one is likelier.
type claim int

const (
	none claim = iota
	// wentBack is from its session to an older one.
	wentBack
	// resumed is a start with an older session.
	resumed
	// wentOn is from its session to a new one.
	wentOn
	mayHaveMade
	made
)

// ownerOf picks the likeliest process to have written s, or nil. Of equal claims
// the process that was used last wins, and then the one that started last.
func (b *binder) ownerOf(s Session, instances []*instance, least claim) *instance {
	var best *instance
	for _, in := range instances {
		c := b.claimOf(in, s)
		if c > least || c == least && (best == nil || !in.session.Modified.Before(best.session.Modified)) {
			best, least = in, c
		}
	}
	return best
}

func (b *binder) claimOf(in *instance, s Session) claim {
	_, listed := in.candidate(s.ID)
	_, hadOwner := b.retired[s.ID]
	started, bound := in.process.StartedAt, in.session.ID != ""
	switch {
	case !listed || s.Modified.Before(started.Add(-StartError)) || !s.Modified.After(in.session.Modified):
		return none
	case bound && !hadOwner && s.Created.After(in.session.Created) && s.Created.After(started):
		return wentOn
	case bound:
		return wentBack
	case !s.Created.Before(started):
		return made
	case !s.Created.Before(started.Add(-StartError)):
		return mayHaveMade
	case s.Modified.Before(started):
		return none
	}
	return resumed
}

func (b *binder) move(in *instance, s Session) {
	if in.session.ID != s.ID {
		b.retire(in.session.ID, in.session.Modified)
	}
	in.take(s)
}

func (b *binder) retire(sessionID string, until time.Time) {
	if sessionID == "" {
		return
	}
	if b.retired == nil {
		b.retired = map[string]time.Time{}
	}
	b.retired[sessionID] = until
	if len(b.retired) > maxRetired {
		delete(b.retired, slices.MinFunc(slices.Collect(maps.Keys(b.retired)), func(x, y string) int { return b.retired[x].Compare(b.retired[y]) }))
	}
}
