package arguments

import (
	"encoding/json"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/agent-monitor-proxy/amp/internal/fuzztest"
)

// What is taken keeps the schema's bounds.
func FuzzDecode(f *testing.F) {
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(`{"type":"object","required":["id"],"properties":{"id":{"type":"string","minLength":1},"free":{"type":"object"},
		"limit":{"type":"integer","minimum":1,"maximum":200,"default":20},"list":{"type":"array","items":{"type":"integer","minimum":0}}}}`), &schema); err != nil {
		f.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		f.Fatal(err)
	}
	f.Add([]byte(`{"id":"a","limit":5.0,"list":[1,2e1],"free":{"n":[12345678901234567890]}}`), []byte{})
	f.Fuzz(func(t *testing.T, given, edits []byte) {
		var got struct {
			ID    string
			Limit int
			List  []uint64
			Free  map[string]any
		}
		given = fuzztest.Spoil(given, edits)
		if Decode(resolved, given, &got) == nil && (got.ID == "" || got.Limit < 1 || got.Limit > 200) {
			t.Fatalf("%s is taken as %+v", given, got)
		}
	})
}
