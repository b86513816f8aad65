package forward

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

// plant puts a mark that names its place into every text of a value, present and future.
func plant(v reflect.Value, place string) {
	mark := "MARK" + place + " and more words"
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte(`"` + mark + `"`))
	case kind == reflect.String:
		v.SetString(mark)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		plant(v.Elem(), place)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		plant(v.Index(0), place)
	case kind == reflect.Map:
		value := reflect.New(v.Type().Elem()).Elem()
		plant(value, place)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf(mark), value)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() {
				plant(v.Field(i), place+"."+field.Name)
			}
		}
	}
}

func marksIn(t *testing.T, c history.Change) (places []string) {
	sent, err := json.Marshal(c)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`MARK\.([\w.]+)`).FindAllStringSubmatch(string(sent), -1) {
		places = append(places, match[1])
	}
	return slices.Compact(slices.Sorted(slices.Values(places)))
}

func TestWithNoTextOnlyIdsAndNamesLeave(t *testing.T) {
	want := strings.Fields(`Audit.ID Call.Branch Call.Model Call.Provider Call.Region Call.RequestID Call.ServiceTier Call.Speed ID
		Info.Branch Info.ForkedFrom Info.Identity Info.Model Info.ParentSubagent Info.Project Info.Version Outcome Parent
		Session.Agent Session.Host Session.ID Session.Tenant Span.ID Span.Parent Subagent`)
	for _, kind := range []event.Kind{"session", "prompt", "reply", "model_call", "tool_call", "turn_end", "span", "note"} {
		var c history.Change
		plant(reflect.ValueOf(&c.Record).Elem(), "")
		c.Record.Kind = kind
		if got := marksIn(t, outgoing(c, TextNone)); !slices.Equal(got, want) {
			t.Errorf("of a %s these leave:\n%v\nwant:\n%v", kind, got, want)
		}
		if got := marksIn(t, outgoing(c, TextFull)); !slices.Equal(got, marksIn(t, c)) {
			t.Errorf("with full text, of a %s only these leave: %v", kind, got)
		}
	}
}

func TestWithNoTextANameLeavesOnlyIfItIsAProgramsOwn(t *testing.T) {
	for want, r := range map[string]event.Record{
		"mcp__db__query": {Kind: event.KindToolCall, Name: "mcp__db__query"},
		"tool":           {Kind: event.KindToolCall, Name: "cat ~/notes"},
		"activity":       {Kind: event.KindToolCall, Name: "deploy.sh", Audit: &event.Audit{}},
		"span":           {Kind: event.KindSpan, Name: "customers.alice"},
		"loop_detected":  {Kind: event.KindNote, Name: "loop_detected"},
		"":               event.MCPServerNote("secret-project"),
	} {
		if got := outgoing(history.Change{Record: r}, TextNone).Record; got.Name != want || got.Attrs != nil {
			t.Errorf("%q leaves as %+v, want the name %q", r.Name, got, want)
		}
	}
}

func TestAPreviewIsShort(t *testing.T) {
	c := history.Change{Record: event.Record{Kind: event.KindPrompt, Text: strings.Repeat("é ", 500)}}
	if length := len([]rune(outgoing(c, TextPreview).Record.Text)); length < 190 || length > 200 {
		t.Errorf("a preview has %d characters", length)
	}
}
