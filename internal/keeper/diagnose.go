package keeper

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

// checkTime bounds the search for damage, which reads the whole file.
const checkTime = 10 * time.Second

// Diagnose tells where history is, what it lacks and why. It imports nothing,
// and makes no file where there is none.
func (k *Keeper) Diagnose(ctx context.Context) []adapter.Finding {
	var findings []adapter.Finding
	tell := func(problem bool, message, advice string) {
		findings = append(findings, adapter.Finding{Subject: "history", Problem: problem, Message: message, Advice: advice})
	}
	r := k.health.read()

	path := k.database.path()
	switch info, err := os.Stat(path); {
	case k.database.url != "":
		name, _ := history.CheckURL(k.database.url) // The probe meets the same error.
		tell(false, "in PostgreSQL at "+name, "")
		var notes []string
		notes, r.faults[opening] = k.probe(ctx)
		for _, note := range notes {
			tell(false, note, "")
		}
	case errors.Is(err, fs.ErrNotExist):
		tell(false, "none yet: it will be in "+path, "")
	case err != nil:
		r.faults[opening] = err
	default:
		tell(false, fmt.Sprintf("%s, %.1f MB", path, float64(info.Size())/1e6), "")
		if r.faults[opening] == nil {
			var notes []string
			notes, r.faults[opening] = k.probe(ctx)
			for _, note := range notes {
				tell(false, note, "")
			}
		}
	}
	if p := r.progress; p.Importing && p.Files > 0 {
		tell(false, fmt.Sprintf("importing %s: %d of %d files", p.Depth, p.FilesDone, p.Files), "")
	}

	// The steps share one database, so the first fault is the cause of the others.
	for _, err := range r.faults[:pricing] {
		if err != nil {
			tell(true, "not up to date: "+err.Error(), advise(err))
			break
		}
	}
	if err := r.faults[pricing]; err != nil {
		tell(true, "some prices are not in use: "+err.Error(), "Mend that file. Stored calls are then priced again.")
	}
	for _, unread := range r.unread {
		tell(true, unread, "Totals lack what is in them. amp reads them once it can.")
	}
	if r.skipped > 0 {
		tell(false, fmt.Sprintf("%d unreadable lines were passed over, the last in %s", r.skipped, r.lastSkip), "")
	}
	if _, dropped := k.queue.peek(); dropped > 0 {
		tell(true, fmt.Sprintf("%d records were dropped while history could not take them", dropped),
			"Totals lack the calls among them that no agent's file holds.")
	}
	return findings
}

// probe reports whether an existing history opens and is sound, and leaves it
// open only if it was.
func (k *Keeper) probe(ctx context.Context) (notes []string, err error) {
	d := &k.database
	if !d.isOpen() {
		d = &database{dir: d.dir, url: d.url}
		defer func() { err = errors.Join(err, d.close()) }()
	}
	store, err := d.open(ctx, k.storeOptions())
	if errors.Is(err, errBusy) {
		return []string{"not checked for damage: " + errBusy.Error()}, nil
	} else if err != nil {
		return nil, err
	}
	cutoff, err := store.PrunedBefore(ctx)
	if cutoff != 0 {
		notes = append(notes, "pruned: nothing from before "+cutoff.Time().Local().Format(time.RFC3339)+" is imported")
	}
	if err != nil {
		return notes, err
	}
	bounded, cancel := context.WithTimeout(ctx, checkTime)
	defer cancel()
	if err = store.Check(bounded); err != nil && bounded.Err() != nil {
		return append(notes, fmt.Sprintf("checked for damage only in part: it takes over %s", checkTime)), nil
	}
	return notes, err
}

func advise(err error) string {
	switch {
	case errors.Is(err, history.ErrNewerSchema):
		return "Upgrade amp. History has not been changed."
	case errors.Is(err, history.ErrDamaged):
		return "Move " + databaseFile + " and any -wal and -shm files beside it out of the data folder, and keep them. " +
			"amp then imports again the transcripts that are still on disk."
	case errors.Is(err, history.ErrUnavailable):
		return "See that the server in history.url runs, and takes its user and password. amp connects again by itself."
	case history.FromPostgres(err):
		return "See that the user in history.url owns its database, and that nothing else keeps tables there."
	case errors.Is(err, errBusy):
		return "Let that process finish, or stop it."
	default:
		return "See that the data folder can be written and its disk has free space. Nothing was deleted, and amp catches up once it can."
	}
}

// explain gives a caller the cause, and what to do about it.
func explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errClosed) {
		return err
	}
	return advised{fmt.Errorf("history is not up to date: %w. %s", err, advise(err))}
}

// An advised error already says what to do.
type advised struct{ error }

func (a advised) Unwrap() error { return a.error }

// ExplainDamage adds what to do to the error of a query that met damage, and
// returns any other as it is.
func ExplainDamage(err error) error {
	if _, done := errors.AsType[advised](err); done || !errors.Is(err, history.ErrDamaged) {
		return err
	}
	return advised{fmt.Errorf("%w. %s", err, advise(err))}
}

// IsFault reports whether err is known to come of a broken history, and not of what was asked.
func IsFault(err error) bool {
	_, explained := errors.AsType[advised](err)
	return explained || errors.Is(err, history.ErrDamaged) || errors.Is(err, history.ErrUnavailable) || history.FromPostgres(err)
}
