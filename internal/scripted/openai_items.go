package scripted

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// longWaitMs keeps Codex from handing control back to the model while a command
// or a subagent is still at work.
const longWaitMs = 120_000

func responsesConversation(input []gjson.Result) []turn {
	var conversation []turn
	for _, item := range input {
		kind, role := item.Get("type").String(), item.Get("role").String()
		switch {
		case role == "user":
			conversation = append(conversation, turn{text: textOf(item.Get("content")), told: stringsIn(item)})
		case kind == "agent_message":
			// Codex passes a subagent's task on as if the model had encrypted it.
			conversation = append(conversation, turn{text: item.Get("content.#(encrypted_content).encrypted_content").String()})
		case item.Get("name").String() == "wait_agent":
			// It belongs to the step that started the subagent.
		case role == "assistant", strings.HasSuffix(kind, "_call"):
			conversation = append(conversation, turn{answered: true})
		default:
			conversation = append(conversation, turn{told: stringsIn(item)})
		}
	}
	return conversation
}

// subagentAtWork reports whether the model's latest call started a subagent
// that has not reported back.
func subagentAtWork(input []gjson.Result) bool {
	for _, item := range slices.Backward(input) {
		kind := item.Get("type").String()
		if strings.HasSuffix(kind, "_call") || kind == "agent_message" || item.Get("role").String() == "user" {
			return item.Get("name").String() == "spawn_agent"
		}
	}
	return false
}

func outputItems(x exchange, step Step) []object {
	if step.action == compact {
		return []object{{"type": "compaction", "id": "cmp_" + x.ResponseID, "encrypted_content": "c3VtbWFyeQ=="}}
	}
	return []object{
		{"type": "reasoning", "id": "rs_" + x.ResponseID, "summary": []object{{"type": "summary_text", "text": thought}}},
		answerItem(x, step),
	}
}

func answerItem(x exchange, step Step) object {
	switch step.action {
	case run:
		return x.shellCall(object{"cmd": step.text, "yield_time_ms": longWaitMs})
	case runWithApproval:
		return x.shellCall(object{"cmd": step.text, "sandbox_permissions": "require_escalated", "justification": "May the script do this?"})
	case ask:
		q := question(step.text)
		q["id"] = "choice"
		return x.functionCall("", "request_user_input", object{"questions": []object{q}})
	case delegate:
		return x.functionCall("collaboration", "spawn_agent", object{"task_name": "task_" + encode(x.number), "message": step.text, "fork_turns": "none"})
	case awaitSubagent:
		return x.functionCall("collaboration", "wait_agent", object{"timeout_ms": longWaitMs})
	default:
		return object{
			"type": "message", "id": "msg_" + x.ResponseID, "role": "assistant", "phase": "final_answer",
			"content": []object{{"type": "output_text", "text": step.text}},
		}
	}
}

// shellCall uses the shell tool if the request offers it. Otherwise Codex is in
// code mode, where the model calls tools from JavaScript.
func (x exchange) shellCall(arguments object) object {
	if x.request.Get(`tools.#(name=="exec_command")`).Exists() {
		return x.functionCall("", "exec_command", arguments)
	}
	if x.request.Get(`tools.#(name=="Bash")`).Exists() {
		return x.functionCall("", "Bash", object{"command": arguments["cmd"]})
	}
	return object{
		"type": "custom_tool_call", "id": "ctc_" + x.ResponseID, "call_id": "call_" + x.ResponseID,
		"name": "exec", "input": "text(await tools.exec_command(" + encode(arguments) + "));",
	}
}

func (x exchange) functionCall(namespace, name string, arguments object) object {
	call := object{
		"type": "function_call", "id": "fc_" + x.ResponseID, "call_id": "call_" + x.ResponseID,
		"name": name, "arguments": encode(arguments),
	}
	if namespace != "" {
		call["namespace"] = namespace
	}
	return call
}
