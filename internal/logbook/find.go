package logbook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/internal/history"
)

// Find returns the session that key names: by its UUID, its id, its file's name,
// a running instance's id, the start of its id, or ID@HOST. The owner is tenant "", and
// finds any. It fails with [history.ErrNotFound] or a [history.AmbiguousError].
// Of two with one id it prefers the one that amp observed.
func (b *Book) Find(ctx context.Context, tenant, key string) (history.Session, error) {
	store, err := b.Current(ctx)
	if err != nil {
		return history.Session{}, err
	}
	for _, look := range []func(context.Context, string, string) ([]history.Session, error){
		store.LogsNamed, finder{b, store}.byFile, finder{b, store}.byInstance, store.LogsBeginning, finder{b, store}.byHost,
	} {
		found, err := look(ctx, tenant, key)
		if err != nil {
			return history.Session{}, err
		}
		if len(found) > 0 {
			return choose(found, key)
		}
	}
	return history.Session{}, fmt.Errorf("%w: %q", history.ErrNotFound, key)
}

// choose takes the first of the sessions with one id, tenant and host. Those choose their ids, so none may hide another's.
func choose(found []history.Session, key string) (history.Session, error) {
	first := found[0]
	if !slices.ContainsFunc(found, func(s history.Session) bool {
		return s.ID != first.ID || s.Tenant != first.Tenant || s.Host != first.Host
	}) {
		return first, nil
	}
	ids := map[string]int{}
	for _, s := range found {
		ids[s.ID]++
	}
	ambiguous := &history.AmbiguousError{Prefix: key}
	for _, s := range found {
		if ids[s.ID] > 1 {
			s.ID = s.UUID
		}
		ambiguous.Matches = append(ambiguous.Matches, s.ID)
	}
	return history.Session{}, ambiguous
}

type finder struct {
	*Book
	store *history.Store
}

func (f finder) byFile(ctx context.Context, tenant, file string) ([]history.Session, error) {
	stem, isFile := strings.CutSuffix(file, logSuffix)
	if !isFile {
		return nil, nil
	}
	if found, err := f.store.LogsNamed(ctx, tenant, stem); err != nil || len(found) > 0 {
		return found, err
	}
	if id := f.folder.sessionIn(file); id != "" {
		return f.store.LogsNamed(ctx, tenant, id)
	}
	found, err := f.store.LogsLike(ctx, tenant, stem)
	return slices.DeleteFunc(found, func(s history.Session) bool { return FileName(s.ID) != stem }), err
}

func (f finder) byHost(ctx context.Context, tenant, hostedID string) ([]history.Session, error) {
	if !strings.Contains(hostedID, "@") {
		return nil, nil
	}
	found, err := f.store.FindSession(ctx, tenant, hostedID)
	if errors.Is(err, history.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return f.store.LogsNamed(ctx, tenant, found.UUID)
}

func (f finder) byInstance(ctx context.Context, tenant, id string) ([]history.Session, error) {
	if f.options.Instance == nil {
		return nil, nil
	}
	instance, running := f.options.Instance(id)
	if !running || cmp.Or(tenant, instance.Tenant) != instance.Tenant {
		return nil, nil
	}
	found, err := f.store.LogsNamed(ctx, tenant, instance.SessionID)
	return slices.DeleteFunc(found, func(s history.Session) bool {
		return s.Agent != instance.Type || s.Tenant != instance.Tenant || s.Host != instance.Host
	}), err
}
