package history

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/pgtest"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

// awaitChange follows a store as its users do, but never looks unasked.
func awaitChange(t *testing.T, s *Store, done func() bool) {
	t.Helper()
	for changed := s.Changed(); !done(); changed = s.Changed() {
		select {
		case <-changed:
		case <-time.After(quietTime - time.Second):
			t.Fatal("the follower was not woken")
		}
	}
}

func TestACommitWakesAFollower(t *testing.T) {
	s := storeWith(t)
	changed := s.Changed()
	mustWrite(t, s, Batch{Records: []event.Record{callOf("s", "a", noon, 1)}})
	select {
	case <-changed:
	default:
		t.Fatal("the follower was not woken")
	}
}

func TestBothStoresHaveTheSameMigrations(t *testing.T) {
	names := func(folder string) (names []string) {
		files, err := fs.Glob(migrations, "migrations/"+folder+"/*")
		check(t, err)
		for _, file := range files {
			names = append(names, path.Base(file))
		}
		return names
	}
	same(t, "migrations", names("postgres"), names("sqlite"))
}

func TestReplicasThatStartAndWorkTogetherCountEachCallOnce(t *testing.T) {
	onlyPostgres(t)
	options := optionsAt(t, tempPath(t))
	var replicas errgroup.Group
	for range 3 {
		replicas.Go(func() error {
			ctx := t.Context()
			s, err := Open(ctx, options)
			if err != nil {
				return err
			}
			for i := 0; i < 20 && err == nil; i++ {
				id := fmt.Sprint(i)
				prompt := altered(recordOf(event.KindPrompt, "s", id, noon), func(r *event.Record) { r.Text = "word" })
				err = s.Write(ctx, Batch{Records: []event.Record{callOf("s", id, noon, 1), prompt, callOf("old", "old"+id, noon.AddDate(0, -1, 0), 100)}})
				_, indexErr := s.Index(ctx, 100)
				_, pruneErr := s.Prune(ctx, PruneQuery{Before: noon.AddDate(0, 0, -i)})
				err = errors.Join(err, indexErr, pruneErr)
			}
			return errors.Join(err, s.Close())
		})
	}
	check(t, replicas.Wait())
	s := openWith(t, options)
	wantTotals(t, s, 20, 20)
	page, err := s.Search(t.Context(), SearchQuery{Text: "word"})
	check(t, err)
	same(t, "hits", len(page.Hits), 20)
}

func TestANewerSchemaIsRefused(t *testing.T) {
	options := optionsAt(t, tempPath(t))
	_, err := openWith(t, options).writer.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, TRUE)")
	check(t, err)
	if _, err := Open(t.Context(), options); !errors.Is(err, ErrNewerSchema) {
		t.Fatalf("Open: %v", err)
	}
}

func TestMachinesKeepTheirOwnCheckpointsOfOnePath(t *testing.T) {
	options := optionsAt(t, tempPath(t))
	one := openWith(t, options)
	options.Machine = "other"
	other := openWith(t, options)
	mustWrite(t, one, readFrom("f", 1, 10, callOf("s", "a", noon, 1)))
	mustWrite(t, other, readFrom("f", 2, 20, callOf("t", "b", noon, 10))) // A newer parser withdraws only its own file's records.
	check(t, other.ForgetFiles(t.Context(), "agent", []string{"f"}))
	wantTotals(t, one, 2, 11)
	for s, want := range map[*Store]string{one: "true 10", other: "false 0"} {
		saved, found, err := s.Checkpoint(t.Context(), "agent", "f", 0)
		check(t, err)
		same(t, "checkpoint", fmt.Sprint(found, saved.Size), want)
	}
}

func TestAWriteAtOtherPricesAmidARepricingLeavesItUnfinished(t *testing.T) {
	onlyPostgres(t)
	book, err := price.Load(price.Options{})
	check(t, err)
	path := tempPath(t)
	unpriced, priced := openAt(t, path, nil), openAt(t, path, book)
	var batch Batch
	for i := range stepRows + 1 {
		batch.Records = append(batch.Records, callOf("s", fmt.Sprint(i), noon, 1))
	}
	mustWrite(t, unpriced, batch)
	// The trigger does after the first step what the other replica's write would.
	for _, statement := range []string{
		`CREATE FUNCTION interfere() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE state SET price_version = ''; RETURN NULL; END $$`,
		`CREATE TRIGGER interfere AFTER UPDATE ON state FOR EACH ROW WHEN (new.price_version LIKE 'to %') EXECUTE FUNCTION interfere()`,
	} {
		_, err := priced.writer.Exec(statement)
		check(t, err)
	}
	const version = "SELECT price_version FROM state"
	check(t, priced.Reprice(t.Context()))
	same(t, "after interference", textOf(t, priced, version), "")
	_, err = priced.writer.Exec("DROP TRIGGER interfere ON state")
	check(t, err)
	check(t, priced.Reprice(t.Context()))
	same(t, "undisturbed", textOf(t, priced, version), book.Version())
	mustWrite(t, unpriced, Batch{Records: batch.Records[:1]})
	same(t, "after a write at other prices", textOf(t, priced, version), "")
}

func TestReplicasOutliveARestartOfTheServer(t *testing.T) {
	onlyPostgres(t)
	options := optionsAt(t, tempPath(t))
	writer, follower := openWith(t, options), openWith(t, options)
	writeAndFollow := func(id string, want int64) {
		written := make(chan error, 1)
		go func() { written <- writer.Write(t.Context(), Batch{Records: []event.Record{callOf("s", id, noon, 1)}}) }()
		awaitChange(t, follower, func() bool { return usageOf(t, follower, UsageQuery{}).Totals.Requests == want })
		check(t, <-written)
	}
	writeAndFollow("a", 1)
	writeAndFollow("b", 2)

	postgres.Stop()
	_, readErr := follower.Usage(t.Context(), UsageQuery{})
	_, openErr := Open(t.Context(), options)
	writeErr := writer.Write(t.Context(), Batch{Records: []event.Record{callOf("s", "refused", noon, 1)}})
	postgres.Restart(t)
	for _, err := range []error{readErr, openErr, writeErr} {
		if !errors.Is(err, ErrUnavailable) || strings.Contains(err.Error(), pgtest.Password) {
			t.Errorf("with the server stopped: %v", err)
		}
	}
	writeAndFollow("c", 3)
	writeAndFollow("d", 4)
}

func TestNoErrorHasThePassword(t *testing.T) {
	onlyPostgres(t)
	url := optionsAt(t, tempPath(t)).URL
	with := func(password string) string { return strings.Replace(url, pgtest.Password, password, 1) }
	for _, bad := range []string{
		with("hunter2"), with("12/hunter2"), with("1?hunter2"), with("1#hunter2"), with("%hunter2"), with("a hunter2"), with("a@hunter2"),
		with("hunter2") + "&connect_timeout=x", with("") + "&password=hunter2&sslmode=x", "password=hunter2", "my" + with("hunter2"),
	} {
		if _, err := Open(t.Context(), Options{URL: bad}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", bad, err)
		}
	}
}
