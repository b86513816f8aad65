package fleet

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// plant fills each text of a value with a sentence that names its field.
func plant(v reflect.Value, field string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString("mark of " + field)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		plant(v.Elem(), field)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		plant(v.Index(0), field)
	case reflect.Struct:
		for n := range v.NumField() {
			plant(v.Field(n), v.Type().Name()+"."+v.Type().Field(n).Name)
		}
	default:
	}
}

func marksIn(t *testing.T, r Report) string {
	text, err := json.Marshal(r)
	check(t, err)
	found := map[string]bool{}
	for _, match := range regexp.MustCompile(`mark of ([\w.]+)`).FindAllSubmatch(text, -1) {
		found[string(match[1])] = true
	}
	return strings.Join(slices.Sorted(maps.Keys(found)), " ")
}

// A new field of an instance or an event fails this, until it is trimmed or listed.
func TestOnlyListedFieldsLeaveAMachineThatSendsNoText(t *testing.T) {
	var r Report
	plant(reflect.ValueOf(&r.Instances).Elem(), "")
	for _, kind := range event.Types() {
		var e event.Event
		check(t, json.Unmarshal([]byte(`{"type": "`+kind+`", "data": {}}`), &e))
		data := reflect.New(reflect.TypeOf(e.Data)).Elem()
		plant(data, "")
		e.Data = data.Interface().(event.Payload)
		r.Events = append(r.Events, e)
	}
	whole := marksIn(t, r)

	trimmed := r.Trimmed(false)
	equal(t, "events", len(trimmed.Events), len(r.Events))
	equal(t, "fields", marksIn(t, trimmed), strings.Join(strings.Fields(`
		Budget.Level Budget.Model Budget.Scope Budget.Summary Budget.Unit Completion.AgentType Completion.Reason Completion.SessionID
		Conversation.ID Error.Subagent Halt.Cause Instance.Branch Instance.DisplayName Instance.Host Instance.ID Instance.Kind
		Instance.Model Instance.ProjectPath Instance.Reason Instance.SessionID Instance.State Instance.Tenant Instance.Type Instance.Version
		InstanceLost.DisplayName InstanceLost.Reason InstanceLost.Type Intervention.Action Intervention.Cause Intervention.Via
		Loop.Pattern Loop.Subagent Message.Role Quota.Plan Quota.Provider StateChange.AgentKind StateChange.AgentType StateChange.NewState
		StateChange.PreviousState StateChange.Project StateChange.Reason Subagent.ID Subagent.Model Subagent.Parent Subagent.State
		TokenUsage.Model TokenUsage.Reason TokenUsage.RequestID TokenUsage.SettlementID TokenUsage.Subagent
		ToolCall.ID ToolCall.Outcome ToolCall.Status ToolCall.Subagent`), " "))
	equal(t, "previews leave when asked", strings.Contains(marksIn(t, r.Trimmed(true)), "Message.ContentPreview"), true)
	equal(t, "the original", marksIn(t, r), whole)
}
