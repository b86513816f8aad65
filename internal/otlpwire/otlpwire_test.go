package otlpwire

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"pgregory.net/rapid"
)

const export = `{"resourceSpans": [{
	"resource": {"attributes": [{"key": "zone", "value": {"stringValue": "far"}}, {"key": "team", "value": {"stringValue": "a<b"}},
		{"key": "user.email", "value": {"stringValue": "someone@example.com"}}]},
	"scopeSpans": [{"spans": [{
		"traceId": "5B8EFFF798038103D269B633813FC60C", "spanId": "eee19b7ec3c1b174", "name": "step", "fromTheFuture": 1,
		"startTimeUnixNano": "1790000000000000000", "endTimeUnixNano": 1790000001000000000, "status": {"code": 2, "message": "broke"},
		"attributes": [{"key": "zone", "value": {"stringValue": "near"}}, {"key": "n", "value": {"intValue": "7"}},
			{"key": "ratio", "value": {"doubleValue": "NaN"}}]
	}]}]
}]}
`

func inProtobuf(t *testing.T) []byte {
	traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces([]byte(export))
	if err != nil {
		t.Fatal(err)
	}
	data, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestBothEncodingsGiveOneFlatSpan(t *testing.T) {
	spans, err := TracesJSON([]byte("\uFEFF" + strings.ReplaceAll(export, "\n", "\r\n")))
	if err != nil || len(spans) != 1 {
		t.Fatalf("got %v, %v", spans, err)
	}
	s := spans[0]
	if s.TraceID != "5b8efff798038103d269b633813fc60c" || s.Parent != "" || s.Status != "ERROR" || s.End.Sub(s.Start).Seconds() != 1 {
		t.Errorf("got %+v", s)
	}
	for name, want := range map[string]string{"zone": "near", "team": "a<b", "n": "7", "ratio": "NaN", statusDescription: "broke", "user.email": ""} {
		if got := s.Attrs.Text(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if same, _, err := Traces(inProtobuf(t), Protobuf); err != nil || !reflect.DeepEqual(same, spans) {
		t.Errorf("in protobuf: %+v, %v", same, err)
	}
}

func inSpan(fields []byte) string {
	return string(appendSized(nil, 1, appendSized(nil, 2, appendSized(nil, 2, fields))))
}

func TestProtobufThatIsNestedWithoutEndIsRefused(t *testing.T) {
	var value []byte
	for range maxNesting / 2 {
		value = appendSized(nil, 5, appendSized(nil, 1, value))
	}
	if _, _, err := Traces([]byte(inSpan(appendSized(nil, 9, appendSized(nil, 2, value)))), Protobuf); !errors.Is(err, errTooDeep) {
		t.Errorf("got %v", err)
	}
}

func TestExportPastALimitIsRefused(t *testing.T) {
	const span = `{"traceId":"5b8efff798038103d269b633813fc60c","spanId":"eee19b7ec3c1b174","startTimeUnixNano":1}`
	for name, c := range map[string]struct {
		Encoding
		data string
	}{
		"items in JSON":      {JSON, `{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Repeat("{},", maxItems) + `{}]}]}]}`},
		"items in protobuf":  {Protobuf, string(appendSized(nil, 1, appendSized(nil, 2, bytes.Repeat([]byte{2<<3 | 2, 0}, maxItems))))},
		"events in protobuf": {Protobuf, inSpan(bytes.Repeat([]byte{11<<3 | 2, 0}, maxParts-2))},
		"values in protobuf": {Protobuf, inSpan(appendSized(nil, 9, appendSized(nil, 2, appendSized(nil, 5, bytes.Repeat([]byte{1<<3 | 2, 0}, maxParts-3)))))},
		"inherited attributes": {JSON, `{"resourceSpans":[{"resource":{"attributes":[{"key":"k","value":{"stringValue":"` + strings.Repeat("x", 1<<20) +
			`"}}]},"scopeSpans":[{"spans":[` + strings.Repeat(span+",", 128) + span + `]}]}]}`},
	} {
		if _, _, err := Traces([]byte(c.data), c.Encoding); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestDamagedProtobufGivesAnErrorOrWholeSpans(t *testing.T) {
	whole := inProtobuf(t)
	for seed := range 2000 {
		at, value := rapid.IntRange(0, len(whole)-1).Example(seed), rapid.Byte().Example(seed)
		damaged := bytes.Clone(whole)
		damaged[at] = value
		spans, _, _ := Traces(damaged, Protobuf)
		for _, s := range spans {
			if s.TraceID == "" || s.ID == "" || s.Start.IsZero() {
				t.Fatalf("with %#x at %d: %+v", value, at, s)
			}
		}
	}
}

func TestRepliesInProtobuf(t *testing.T) {
	if got := string(Success(Protobuf, "", Rejected{Count: 300, First: errors.New("bad")})); got != "\x0a\x08\x08\xac\x02\x12\x03bad" {
		t.Errorf("partial success: %q", got)
	}
	if got := string(Failure(Protobuf, "no\xff")); got != "\x12\x05no\uFFFD" {
		t.Errorf("failure: %q", got)
	}
}
