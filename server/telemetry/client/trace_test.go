package client

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestTraceEndsOnceAsItsErrorSays(t *testing.T) {
	for want, err := range map[string]error{
		`"trace.success" null`:                                              nil,
		`"trace.failure" {"errorMessage":"no"}`:                             errors.New("no"),
		`"trace.timeout" {"errorMessage":"ask: context deadline exceeded"}`: fmt.Errorf("ask: %w", context.DeadlineExceeded),
	} {
		bubble(t, func(t *testing.T, c *Client, amp *fakeAmp) {
			trace := c.Trace(TraceOptions{})
			trace.End(err)
			trace.End(errors.New("again"))
			pass(time.Second)
			equal(t, "spans", len(amp.spans()), 1)
			equal(t, "end", amp.spans()[0].has("name", "attributes"), want)
		})
	}
}

func TestUnknownUsageIsNotSentAsZero(t *testing.T) {
	bubble(t, func(t *testing.T, c *Client, amp *fakeAmp) {
		trace := c.Trace(TraceOptions{})
		trace.Model("openai", "gpt-5").End(nil)
		free := trace.Model("openai", "gpt-5")
		free.SetUsage("", event.Tokens{})
		free.End(nil)
		pass(time.Second)
		equal(t, "unknown", amp.spans()[0].has("inputTokens", "outputTokens"), "null null")
		equal(t, "zero", amp.spans()[1].has("inputTokens", "outputTokens"), "0 0")
	})
}

func TestAnyValueBecomesAnObjectAndACutOneKeepsItsIdentity(t *testing.T) {
	for want, value := range map[string]any{
		``: nil, `{"input":"ls"}`: "ls", `{"input":[1]}`: []int{1}, `{"A":1}`: struct{ A int }{1},
		`{"input":"json: unsupported value: NaN"}`: math.NaN(),
	} {
		object, hash := preview("input", value)
		equal(t, "preview", string(object)+hash, want)
	}
	long := strings.Repeat("x", maxText)
	first, firstHash := preview("input", long+"1")
	second, secondHash := preview("input", long+"2")
	equal(t, "the cut inputs are alike", string(first) == string(second), true)
	equal(t, "their hashes are alike", firstHash == secondHash, false)
}

func TestReportJoinsAResultToItsCallOnce(t *testing.T) {
	bubble(t, func(t *testing.T, c *Client, amp *fakeAmp) {
		trace, id := c.Trace(TraceOptions{}), strings.Repeat("long", maxID)
		result := event.Record{Kind: event.KindToolCall, ID: id, End: time.Now().Add(time.Second), Outcome: event.Failed, Tool: &event.ToolUse{Output: "no"}}
		trace.Report(adapter.Origin{},
			event.Record{Kind: event.KindPrompt, Text: "Build it"},
			event.Record{Kind: event.KindToolCall, ID: id, Name: "Bash", Start: time.Now(), Tool: &event.ToolUse{Input: `{"command":"make"}`}},
			result, result,
			event.Record{Kind: event.KindNote, Name: event.NoteError, Start: time.Now(), Text: "overloaded"})
		pass(time.Second)
		equal(t, "spans", amp.names(), "Bash Bash error:provider")
		equal(t, "task", amp.batches()[0].SessionMeta["task"], "Build it")
		spans, fields := amp.spans(), []string{"spanId", "toolInputPreview", "toolOutputPreview", "toolOutputStatus"}
		short := `"` + digest([]byte(id)) + `"`
		equal(t, "call", spans[0].has(fields...), short+` {"command":"make"} null "pending"`)
		equal(t, "result", spans[1].has(fields...), short+` {"command":"make"} {"output":"no"} "error"`)
		equal(t, "error", spans[2].has("status", "attributes"), `"error" {"errorMessage":"overloaded"}`)
	})
}

func TestWaitSendsFirstAndHoldsThroughAnOutage(t *testing.T) {
	bubble(t, func(t *testing.T, c *Client, amp *fakeAmp) {
		trace, hints := c.Trace(TraceOptions{}), make(chan string, 1)
		trace.Step("a")
		amp.intervene("pending", "")
		go func() {
			hint, _ := trace.Wait(t.Context())
			hints <- hint
		}()
		pass(0)
		equal(t, "stored", amp.names(), "a")
		amp.answerWith(down)
		pass(time.Minute)
		equal(t, "returns", len(hints), 0)
		amp.intervene("resolved", "stop that")
		amp.answerWith(0)
		equal(t, "hint", <-hints, "stop that")
	})
}

func TestWaitEndsWithItsContextAndAnAbsentAmpHaltsNothing(t *testing.T) {
	bubble(t, func(t *testing.T, c *Client, amp *fakeAmp) {
		trace := c.Trace(TraceOptions{})
		amp.intervene("pending", "")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := trace.Wait(ctx)
		equal(t, "halted", err, context.DeadlineExceeded)

		for status, delay := range map[int]time.Duration{down: 0, silent: askTimeout} {
			amp.answerWith(status)
			began := time.Now()
			_, err = trace.Wait(t.Context())
			equal(t, "error", err, nil)
			equal(t, "delay", time.Since(began), delay)
		}
	})
}

func TestHintWaitsForARequestThatLeavesWithIt(t *testing.T) {
	bubble(t, func(t *testing.T, c *Client, amp *fakeAmp) {
		trace := c.Trace(TraceOptions{})
		admit := func(takesHint bool, want string) adapter.Admission {
			t.Helper()
			admission, err := trace.Admit(t.Context(), adapter.Passage{TakesHint: takesHint})
			equal(t, "error", err, nil)
			equal(t, "hint", admission.Hint, want)
			return admission
		}
		amp.intervene("resolved", "stop that")
		admit(false, "")
		admit(true, "stop that").Settle(false, "")
		admit(true, "stop that").Settle(true, "here")
		equal(t, "placed", fmt.Sprint(admit(true, "").Placed), "[{stop that here}]")
	})
}
