package fleet

import (
	"strconv"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestAReportShowsTheLatest20MessagesAndToolCalls(t *testing.T) {
	var instance event.Instance
	for i := range 21 {
		instance.Session.Messages = append(instance.Session.Messages, event.Message{ContentPreview: strconv.Itoa(i)})
		instance.Session.ToolCalls = append(instance.Session.ToolCalls, event.ToolCall{ID: strconv.Itoa(i)})
	}
	got := Report{Standing: Standing{Instances: []event.Instance{instance}}}.Trimmed(true).Instances[0].Session
	if len(got.Messages) != 20 || len(got.ToolCalls) != 20 || got.Messages[0].ContentPreview != "1" || got.ToolCalls[0].ID != "1" {
		t.Errorf("%+v", got)
	}
}
