package cursor

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

// userBubble is the type of a prompt. The store calls each message a bubble.
const userBubble = 1

// A bookmark is a place just before a prompt, from which reading can go on.
type bookmark struct {
	teller
	index  int
	bubble string
}

// A bubbleReader tells a conversation from the store.
type bubbleReader struct {
	teller
	model   string
	records []event.Record
	// answered says that the last bubble was the model's text, and worked that it was a tool call.
	answered, worked bool
}

// readBubbles tells the conversation that data describes from a bookmark on, or
// from its start if that no longer fits. It returns a bookmark of the last turn.
func readBubbles(ctx context.Context, tx *sql.Tx, id string, data gjson.Result, from bookmark) ([]event.Record, bookmark, error) {
	h, list := parseHeader(id, data), data.Get("fullConversationHeadersOnly").Array()
	inline := len(list) == 0
	if inline {
		list = data.Get("conversation").Array() // as older releases kept it
	}
	if from.bubble == "" || from.index >= len(list) || list[from.index].Get("bubbleId").Str != from.bubble {
		from = bookmark{teller: h.teller()}
	}
	r := bubbleReader{teller: from.teller, model: h.info.Model}
	r.Prompts = maps.Clone(r.Prompts)
	for n := from.index; n < len(list); n++ {
		bubble, name := list[n], list[n].Get("bubbleId").Str
		if !inline {
			var err error
			if bubble, err = queryValue(ctx, tx, "bubbleId:"+id+":"+name); err != nil {
				return nil, from, err
			}
		}
		if !bubble.Exists() {
			continue
		}
		if bubble.Get("type").Int() == userBubble {
			r.finish("completed")
			from = bookmark{r.teller, n, name}
			from.Prompts = maps.Clone(r.Prompts)
		}
		r.read(bubble)
	}
	if !h.working {
		r.finish(data.Get("status").Str)
	}
	return r.records, from, nil
}

func (h header) teller() teller {
	if h.parent != "" {
		return teller{Session: h.parent, Subagent: h.id, At: h.created}
	}
	return teller{Session: h.id, At: h.created}
}

func (r *bubbleReader) read(bubble gjson.Result) {
	r.At = timing.Latest(r.At, timeOf(bubble.Get("createdAt")))
	text, tool := strings.TrimSpace(bubble.Get("text").Str), bubble.Get("toolFormerData")
	if bubble.Get("type").Int() == userBubble {
		r.records, r.answered, r.worked = append(r.records, r.prompt(text)), false, false
		return
	}
	// Requests are not marked. One begins a turn, and one follows each run of tool calls.
	name := tool.Get("name").Str
	if r.Calls == 0 || r.worked && name == "" {
		r.records = append(r.records, r.call(r.model))
	}
	if text != "" {
		r.records = append(r.records, r.reply(text))
	}
	if r.worked = name != ""; r.worked {
		r.records = append(r.records, withResult(r.tool(name, cmp.Or(tool.Get("rawArgs").String(), tool.Get("params").String())), tool))
	}
	r.answered = !r.worked && (r.answered || text != "")
}

// finish ends the turn. The status can be that of the turn before, so it is
// believed to be over only after a reply.
func (r *bubbleReader) finish(status string) {
	switch {
	case status == "aborted" && r.Calls > 0:
		r.records = append(r.records, r.end(event.Interrupted))
	case r.answered:
		r.records = append(r.records, r.end(event.Succeeded))
	}
}

func withResult(call event.Record, tool gjson.Result) event.Record {
	result := gjson.Parse(tool.Get("result").String())
	if code := result.Get("exitCode"); code.Type == gjson.Number {
		call.Tool.ExitCode = new(int(code.Int()))
	}
	call.Tool.Output = cmp.Or(result.Get("output").Str, tool.Get("result").String())
	switch status := tool.Get("status").Str; {
	case tool.Get("userDecision").Str == "rejected":
		call.Outcome = event.Denied
	case status == "cancelled":
		call.Outcome = event.Interrupted
	case status == "error", status == "completed" && result.Get("exitCode").Int() != 0:
		call.Outcome = event.Failed
	case status == "completed":
		call.Outcome = event.Succeeded
	}
	return call
}
