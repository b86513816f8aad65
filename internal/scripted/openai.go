package scripted

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"
)

// QuotaPercent is how much of its five-hour limit a client is told it has used.
const QuotaPercent = 12.5

const quotaMinutes = 300

func quotaReset() int64 { return time.Now().Truncate(time.Hour).Add(2 * time.Hour).Unix() }

// An exchange is one request to the Responses API and the way to answer it.
type exchange struct {
	Call
	request gjson.Result
	// input is the whole conversation, of which a WebSocket request holds only
	// the new part.
	input  []gjson.Result
	send   stream
	refuse func(status int, problem object)
}

func (p *Provider) serveResponses(w http.ResponseWriter, r *http.Request, body []byte) {
	x, step := p.openExchange(Call{Header: r.Header, Body: body}, nil)
	w.Header().Set("X-Request-Id", x.RequestID)
	w.Header().Set("X-Codex-Primary-Used-Percent", encode(QuotaPercent))
	w.Header().Set("X-Codex-Primary-Window-Minutes", strconv.Itoa(quotaMinutes))
	w.Header().Set("X-Codex-Primary-Reset-At", strconv.FormatInt(quotaReset(), 10))
	x.send = serverSentEvents(w)
	if !x.request.Get("stream").Bool() {
		x.send = func(e object) {
			if e["type"] == "response.completed" {
				writeJSON(w, http.StatusOK, e["response"])
			}
		}
	}
	x.refuse = func(status int, problem object) { writeJSON(w, status, object{"error": problem}) }
	p.respond(r.Context(), x, step)
}

func (p *Provider) serveResponsesSocket(w http.ResponseWriter, r *http.Request) {
	if p.RefuseWebSocket {
		w.WriteHeader(http.StatusUpgradeRequired)
		return
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered.
	}
	conn.SetReadLimit(maxBody)
	ctx, hangUp := context.WithCancel(r.Context())
	var reader sync.WaitGroup
	defer reader.Wait()
	defer conn.CloseNow() //nolint:errcheck // Nobody is left to tell.
	defer hangUp()

	// Reading goes on during an answer, so that a held one ends with its client.
	requests := make(chan []byte)
	reader.Go(func() {
		defer close(requests)
		defer hangUp()
		for {
			_, body, err := conn.Read(ctx)
			if err != nil {
				return
			}
			select {
			case requests <- body:
			case <-ctx.Done():
			}
		}
	})

	send := func(e object) { _ = conn.Write(ctx, websocket.MessageText, []byte(encode(e))) }
	conversations := map[string][]gjson.Result{}
	for body := range requests {
		if gjson.GetBytes(body, "type").String() != "response.create" {
			continue
		}
		earlier := conversations[gjson.GetBytes(body, "previous_response_id").String()]
		x, step := p.openExchange(Call{Header: r.Header, Body: body, WebSocket: true}, earlier)
		x.send = send
		x.refuse = func(status int, problem object) { send(object{"type": "error", "status": status, "error": problem}) }
		output := p.respond(ctx, x, step)
		conversations[x.ResponseID] = slices.Concat(x.input, gjson.Parse(encode(output)).Array())
	}
}

func (p *Provider) openExchange(call Call, earlier []gjson.Result) (exchange, Step) {
	request := gjson.ParseBytes(call.Body)
	input := slices.Concat(earlier, request.Get("input").Array())
	metadata := gjson.Parse(cmp.Or(request.Get("client_metadata.x-codex-turn-metadata").String(), call.Header.Get("X-Codex-Turn-Metadata")))
	call.Session = metadata.Get("session_id").String()
	call.Subagent = metadata.Get("thread_id").String() != call.Session
	call.Model = request.Get("model").String()
	conversation := responsesConversation(input)
	call.told = toldBetweenAnswers(conversation)

	var step Step
	switch schema := request.Get("text.format.schema"); {
	case isWarmUp(request):
		call.Side = true
	case schema.Exists():
		call.Side, step = true, titleFor(schema)
	case len(input) > 0 && input[len(input)-1].Get("type").String() == "compaction_trigger":
		step = Step{action: compact}
	case subagentAtWork(input):
		step = Step{action: awaitSubagent}
	default:
		call.Prompt, step = p.nextStep(conversation)
	}
	return exchange{Call: p.receive(call, "resp_"), request: request, input: input}, step
}

// serveAccount answers the check that Codex makes of a ChatGPT login before its first turn.
func serveAccount(w http.ResponseWriter, r *http.Request) {
	writeJSON(w, http.StatusOK, object{"accounts": []object{{
		"id":                       r.Header.Get("Chatgpt-Account-Id"),
		"account_routing_override": "NO_CONSTRAINT",
		"workspace_backend_origin": "https://chatgpt.com",
	}}})
}

func isWarmUp(request gjson.Result) bool { return request.Get("generate").Type == gjson.False }

// respond answers x and returns the items that it added to the conversation.
func (p *Provider) respond(ctx context.Context, x exchange, step Step) []object {
	if !p.released(ctx, x.Call, step.hold) {
		return nil
	}
	if step.action == fail {
		x.refuse(step.status, object{"type": responsesErrorType(step.status), "message": step.text})
		return nil
	}
	response := object{"object": "response", "id": x.ResponseID, "model": x.Model}
	x.send(object{"type": "response.created", "response": response})
	if isWarmUp(x.request) {
		x.send(object{"type": "response.completed", "response": response})
		return []object{}
	}
	if x.WebSocket {
		x.send(object{"type": "codex.rate_limits", "rate_limits": object{
			"primary": object{"used_percent": QuotaPercent, "window_minutes": quotaMinutes, "reset_at": quotaReset()},
		}})
	}
	output := outputItems(x, step)
	for i, item := range output {
		x.send(object{"type": "response.output_item.done", "output_index": i, "item": item})
	}
	if !p.released(ctx, x.Call, step.stall) {
		return nil
	}

	t := x.tokens()
	t.CacheWrite1h = 0
	p.bill(x.Call, t)
	response["status"], response["output"], response["usage"] = "completed", output, object{
		"input_tokens":          t.Prompt(),
		"input_tokens_details":  object{"cached_tokens": t.CacheRead, "cache_write_tokens": t.CacheWrite},
		"output_tokens":         t.Output,
		"output_tokens_details": object{"reasoning_tokens": t.Reasoning},
		"total_tokens":          t.Total(),
	}
	x.send(object{"type": "response.completed", "response": response})
	return output
}

func responsesErrorType(status int) string {
	switch {
	case status == http.StatusTooManyRequests:
		return "usage_limit_reached"
	case status >= http.StatusInternalServerError:
		return "server_error"
	default:
		return "invalid_request_error"
	}
}
