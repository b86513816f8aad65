package keeper

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

func TestDiagnoseFindsZeroedPages(t *testing.T) {
	options := Options{Dir: t.TempDir()}
	k := newKeeper(t, options)
	for i := range 1000 {
		k.Keep([]event.Record{call(strconv.Itoa(i))})
	}
	wantRequests(t, k, Search, 1000)
	if got := problems(t, k); got != "" {
		t.Fatalf("a sound file has problems: %s", got)
	}
	must(t, k.Close())
	file, err := os.OpenFile(k.database.path(), os.O_WRONLY, 0)
	must(t, err)
	_, err = file.WriteAt(make([]byte, 10*4096), 40*4096)
	must(t, errors.Join(err, file.Close()))

	k = newKeeper(t, options)
	wantProblem(t, k, advise(history.ErrDamaged))
	_, err = k.Store(t.Context())
	must(t, err)
	wantProblem(t, k, advise(history.ErrDamaged))
}

func TestDamageIsExplainedOnce(t *testing.T) {
	for _, err := range []error{history.ErrDamaged, explain(history.ErrDamaged)} {
		if got := ExplainDamage(err); strings.Count(got.Error(), advise(err)) != 1 || !errors.Is(got, history.ErrDamaged) {
			t.Errorf("got %v", got)
		}
	}
}
