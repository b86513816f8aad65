package scripted

import (
	"net/http"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A chunkedAnswer is an answer in an API whose stream is a row of untyped
// chunks. These APIs know replies, failures and calls of a shell.
type chunkedAnswer struct {
	tokens  event.Tokens
	problem object
	whole   object

	streamed    bool
	contentType string
	// content and ending are the stream before and after a stall, framed.
	content, ending []string
}

// serveChunked enters call in the ledger, and sends what answer makes of its step.
func (p *Provider) serveChunked(w http.ResponseWriter, r *http.Request, call Call, conversation []turn, answer func(Call, Step) chunkedAnswer) {
	var step Step
	call.Prompt, step = p.nextStep(conversation)
	call = p.receive(call, "gen-")
	if !p.released(r.Context(), call, step.hold) {
		return
	}
	a := answer(call, step)
	if step.action == fail {
		writeJSON(w, step.status, a.problem)
		return
	}
	send := func(chunks []string) {
		for _, chunk := range chunks {
			flush(w, a.contentType, chunk)
		}
	}
	if a.streamed {
		send(a.content)
	}
	if !p.released(r.Context(), call, step.stall) {
		return
	}
	p.bill(call, a.tokens)
	if a.streamed {
		send(a.ending)
	} else {
		writeJSON(w, http.StatusOK, a.whole)
	}
}

// halves splits text, so that a stream's reader has to join it.
func halves(text string) (first, second string) {
	runes := []rune(text)
	return string(runes[:len(runes)/2]), string(runes[len(runes)/2:])
}
