package spanfile

import (
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/fuzztest"
)

// A line gives records that can be stored under its trace, or a reason.
func FuzzLine(f *testing.F) {
	f.Add([]byte(`{"trace_id":"t","span_id":"a","parent_span_id":"","name":"llm.call","start_unix_nano":1767225601000000000,"end_unix_nano":"1767225602000000000",`+
		`"status":{"code":"ERROR","message":"no"},"attributes":{"gen_ai.request.model":"m","gen_ai.usage.input_tokens":9,"gen_ai.usage.output_tokens":5},`+
		`"events":[{"name":"e","time_unix_nano":1767225602000000000,"attributes":{"a":[1]}}]}`), []byte{})
	f.Fuzz(func(t *testing.T, line, edits []byte) {
		records, _ := new(parser).Parse(fuzztest.Spoil(line, edits), nil)
		fuzztest.CheckTokens(t, records)
		for _, r := range records {
			if text := fuzztest.JSON(t, r); r.Session.ID == "" || len(r.Session.ID) > maxID || !r.End.IsZero() && r.End.Before(r.Start) {
				t.Fatal(text)
			}
		}
	})
}
