package event_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestEveryTypeDecodesToItsOwnPayload(t *testing.T) {
	for _, eventType := range append(event.Types(), event.TypeInit) {
		var e event.Event
		if err := json.Unmarshal(fmt.Appendf(nil, `{"seq":7,"type":%q,"data":{}}`, eventType), &e); err != nil {
			t.Fatal(err)
		}
		if _, unknown := e.Data.(event.Unknown); unknown || e.Data.EventType() != eventType || e.Seq != 7 {
			t.Errorf("%s decoded as %#v", eventType, e)
		}
	}
}

func TestEventSurvivesJSON(t *testing.T) {
	tokens := event.Tokens{Input: 1, CacheRead: 20, CacheWrite: 300, Output: 4000, Reasoning: 5}
	sent := event.Event{Seq: 1, Type: event.TypeTokenUsage, InstanceID: "a-1", Data: event.TokenUsage{Usage: tokens.Usage(), SettledTokens: tokens.Bucket()}}
	text, _ := json.Marshal(sent)
	for _, want := range []string{`"data":{"inputTokens":1,`, `"totalTokens":4321,"costUsd":null`, `"promptTokens":321`} {
		if !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %s", text, want)
		}
	}
	var got event.Event
	if err := json.Unmarshal(text, &got); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestEventOfANewerTypeIsKeptWhole(t *testing.T) {
	const text = `{"seq":1,"type":"sunrise","timestamp":2,"data":{"at":6}}`
	var e event.Event
	if err := json.Unmarshal([]byte(text), &e); err != nil {
		t.Fatal(err)
	}
	if again, _ := json.Marshal(e); string(again) != text {
		t.Errorf("got %s", again)
	}
}
