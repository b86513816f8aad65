package scripted

import (
	"net/http"

	"github.com/tidwall/gjson"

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
	step := Reply(Title)
	if !call.Side {
		call.Prompt, step = p.nextStep(conversation)
	}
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

// isSide tells an agent's call for itself, such as for a title or the choice of a
// model: it has instructions but offers no tools.
func isSide(hasInstructions bool, tools []gjson.Result) bool {
	return hasInstructions && len(tools) == 0
}

// shellCall runs command in the shell among the declared tools, or else in one
// named shell.
func shellCall(tools []gjson.Result, command string) (name string, arguments object) {
	name, arguments = "shell", object{"command": command}
	for _, tool := range tools {
		switch declared := tool.Get("name").String(); declared {
		case "bash", "Bash", "run_shell_command":
			name = declared
			if tool.Get(`parameters.required.#(=="description")`).Exists() {
				arguments["description"] = "Follow the script"
			}
		}
	}
	return name, arguments
}

// halves splits text, so that a stream's reader has to join it.
func halves(text string) (first, second string) {
	runes := []rune(text)
	return string(runes[:len(runes)/2]), string(runes[len(runes)/2:])
}
