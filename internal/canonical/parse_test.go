package canonical_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

func line(id string) string {
	return `{"id":"` + id + `","session_id":"s","seq":1,"ts":"2026-04-01T09:00:00Z","kind":"decision","payload":{"options": [1, 2]}}`
}

func TestEveryFormOfALogReadsAlike(t *testing.T) {
	a, b := line("a"), line("b")
	want, _, err := canonical.Parse([]byte(a + "\n" + b + "\n"))
	if err != nil || len(want) != 2 || string(want[1].Payload["options"]) != "[1,2]" {
		t.Fatalf("Parse = %+v, %v", want, err)
	}
	for _, form := range []string{
		"\uFEFF" + a + "\r\n\r\n  " + b,
		a + "\n" + a + "\n" + b,
		"\uFEFF\n [" + a + ",\r\n" + b + "]\n",
		`{"session_id":"s","events":[` + a + "," + strings.Replace(b, `"session_id":"s",`, "", 1) + `],"normalized":{}}`,
	} {
		if got, bad, err := canonical.Parse([]byte(form)); err != nil || bad != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("Parse(%q) = %+v, %v, %v", form, got, bad, err)
		}
	}
}

func TestABadEventCostsOnlyItselfAndIsNamed(t *testing.T) {
	changed := func(old, to string) string { return strings.Replace(line("b"), old, to, 1) }
	for text, want := range map[string]string{
		`3`:                                  "an event may not be a JSON number",
		changed(`"id":"b",`, ""):             "id is missing",
		changed(`"seq":1`, `"seq":"1"`):      "seq may not be a JSON string",
		changed(`"seq":1`, `"seq":-1`):       "seq is not between 0 and 10000000000",
		changed("2026-04-01T", ""):           "ts is not an RFC 3339 time",
		changed("2026", "1026"):              "ts is not between the years 1970 and 9000",
		changed(`"b"`, `"a","derived":true`): "an earlier event has the same id",
	} {
		for _, form := range []string{"\n%s\n%s\n%s", "\n[%s,\n%s,\n%s]", "\n  {\"events\":[%s,\n%s,\n%s]}"} {
			events, bad, err := canonical.Parse(fmt.Appendf(nil, form, line("a"), text, line("c")))
			if err != nil || len(events) != 2 || !reflect.DeepEqual(bad, []canonical.BadLine{{Line: 3, Error: want}}) {
				t.Errorf("%s in %q: %d events, %v, %v", text, form, len(events), bad, err)
			}
		}
	}
	for _, text := range []string{"", "[]", "null", `{"events":[`, strings.Repeat("[", 1<<20), strings.Repeat("x\n", 1<<20)} {
		if _, _, err := canonical.Parse([]byte(text)); err == nil {
			t.Errorf("%.20q is a log", text)
		}
	}
}
