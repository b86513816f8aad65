package price

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"

	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

const updateTimeout = time.Minute

// Update reads a price list in LiteLLM's format from an http(s) URL or a local
// path. A model that had no price gets one for all time; a changed price holds
// from now. If it fails, the book and its file stay as they were. A nil client
// means the default one.
func (b *Book) Update(ctx context.Context, client *http.Client, url string, now time.Time) (Report, error) {
	ctx, cancel := context.WithTimeout(ctx, updateTimeout)
	defer cancel()
	data, err := fetch(ctx, cmp.Or(client, http.DefaultClient), url)
	if err != nil {
		return Report{}, fmt.Errorf("fetch the price list: %w", err)
	}
	list, err := parseList(data)
	if err != nil {
		return Report{}, fmt.Errorf("read the price list: %w", err)
	}
	report, err := b.store(ctx, list, now.UTC())
	if err != nil {
		return Report{}, fmt.Errorf("store prices: %w", err)
	}
	return report, nil
}

func fetch(ctx context.Context, client *http.Client, url string) ([]byte, error) {
	if !strings.Contains(url, "://") {
		return plainfile.Read(url, maxListSize)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", request.URL.Host, response.Status)
	}
	return plainfile.ReadAll(response.Body, maxListSize)
}

func (b *Book) store(ctx context.Context, list priceList, now time.Time) (Report, error) {
	path := b.updates.path
	if path != "" {
		// The daemon and a command may both update, and neither may lose the other's entries.
		unlock, err := lockBeside(ctx, path)
		if err != nil {
			return Report{}, err
		}
		defer unlock()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.publish()
	if b.updates.reload(); b.updates.err != nil {
		if errors.Is(b.updates.err, errNewerFormat) || b.updates.seen == nil {
			return Report{}, b.updates.err
		}
		// It may be the only record of earlier prices.
		if err := os.Rename(path, path+".damaged"); err != nil {
			return Report{}, err
		}
	}

	updates, report := merge(b.builtIn, b.updates.table, list, now)
	data, err := updates.encode()
	if err != nil {
		return Report{}, err
	}
	if updates, err = b.updates.parse(data); err != nil {
		return Report{}, err
	}
	if path != "" {
		if err := atomic.WriteFile(path, bytes.NewReader(data)); err != nil {
			return Report{}, err
		}
	}
	b.updates.table, b.updates.err = updates, nil
	return report, nil
}

func lockBeside(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// merge returns updates with what list adds to them and to the built-in table.
func merge(builtIn, updates table, list priceList, now time.Time) (table, Report) {
	merged := table{rows: map[string]func() []Entry{}, updatedAt: now}
	maps.Copy(merged.rows, updates.rows)
	before, after := &edition{builtIn: builtIn, updates: updates}, &edition{builtIn: builtIn, updates: merged}
	report := Report{Added: []string{}, Changed: []string{}, Skipped: list.skipped, Implausible: list.implausible, UpdatedAt: now}

	// Plain names go first, so that a longer spelling needs a row only if it differs.
	names := slices.SortedFunc(maps.Keys(list.prices), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	done := map[string]bool{}
	for _, name := range names {
		key := fold(name)
		if done[key] {
			continue
		}
		done[key] = true
		entry := Entry{Model: name, Price: list.prices[name]}
		old, inherited := before.lookUp("", name).at(now), after.lookUp("", name).at(now)
		if inherited != nil {
			entry.Price = entry.filledFrom(inherited.Price)
		}
		if old != nil {
			entry.From = now
		}
		if inherited == nil || !reflect.DeepEqual(entry.Price, inherited.Price) {
			merged.setRow(key, append(slices.Clone(merged.row(key)), entry))
		}
		switch {
		case old == nil:
			report.Added = append(report.Added, name)
		case reflect.DeepEqual(entry.Price, old.Price):
			report.Unchanged++
		default:
			report.Changed = append(report.Changed, name)
		}
	}
	slices.Sort(report.Added)
	slices.Sort(report.Changed)
	return merged, report
}
