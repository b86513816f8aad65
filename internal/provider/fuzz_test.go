package provider

import (
	"bytes"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/fuzztest"
)

// A hint only adds to a request, leaves it JSON, and goes back to the same place.
func FuzzHint(f *testing.F) {
	for _, r := range requests {
		f.Add([]byte(r.body), []byte{}, `try "this"`)
	}
	f.Fuzz(func(t *testing.T, body, edits []byte, hint string) {
		body = fuzztest.Spoil(body, edits)
		for _, p := range protocols() {
			draft := NewDraft(p, body)
			anchor, ok := draft.Add(hint)
			if !ok {
				continue
			}
			hinted, rest := draft.Bytes(), body
			for _, c := range hinted {
				rest = bytes.TrimPrefix(rest, []byte{c})
			}
			quoted := fuzztest.JSON(t, hint)
			if !json.Valid(hinted) || len(rest) > 0 || !bytes.Contains(hinted, []byte(quoted[1:len(quoted)-1])) {
				t.Fatalf("%s: %s became %s", p, body, hinted)
			}
			later := NewDraft(p, body)
			if later.Restore(hint, anchor); !bytes.Equal(later.Bytes(), hinted) {
				t.Fatalf("%s: added as %s, restored as %s", p, hinted, later.Bytes())
			}
		}
	})
}

func FuzzQuota(f *testing.F) {
	f.Add("0.14", "300", "1767225600")
	f.Add("NaN", "-1", "1e300")
	f.Fuzz(func(t *testing.T, used, minutes, reset string) {
		for _, header := range []http.Header{
			{"Anthropic-Ratelimit-Unified-5h-Utilization": {used}, "Anthropic-Ratelimit-Unified-5h-Reset": {reset}},
			{"X-Codex-Primary-Used-Percent": {used}, "X-Codex-Primary-Window-Minutes": {minutes}, "X-Codex-Primary-Reset-At": {reset}},
		} {
			if q := QuotaOf(header); q != nil {
				if text, w := fuzztest.JSON(t, q), q.Windows[0]; w.UsedPercent < 0 || w.Minutes < 0 || w.ResetsAt < 0 {
					t.Fatal(text)
				}
			}
		}
	})
}
