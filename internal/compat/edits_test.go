//go:build !race

package compat_test

import (
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/compat"
)

const harmless, breaking = false, true

type edit struct {
	from, to string
	breaks   bool
}

// tryEdits makes each edit to source in turn, and checks the verdict on it.
func tryEdits(t *testing.T, source string, tell func(string) compat.Surface, edits []edit) {
	t.Helper()
	for _, e := range edits {
		if !strings.Contains(source, e.from) {
			t.Fatalf("the source lacks %s", e.from)
		}
		if breaks := tell(strings.Replace(source, e.from, e.to, 1)).Breaks(tell(source)); len(breaks) > 0 != e.breaks {
			t.Errorf("from %s to %s: breaks are %q, want some: %t", e.from, e.to, breaks, e.breaks)
		}
	}
}

func TestChangedAnswersAreToldApart(t *testing.T) {
	tell := func(document string) compat.Surface { return compat.Values(t, []byte(document)) }
	tryEdits(t, `{"rows": [{"tokens": 9007199254740993, "text": "it demands care", "cost": null}]}`, tell, []edit{
		{`"cost"`, `"host": "", "cost"`, harmless},
		{`993`, `992`, breaking},
		{`care`, `time`, breaking},
		{`null`, `0`, breaking},
		{`}]`, `}, {}]`, breaking},
	})
}
