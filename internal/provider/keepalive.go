package provider

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

// KeepAliveEvent is the Responses event that means nothing, also on a WebSocket.
// Comments and pings would not reset a client's idle timer.
const KeepAliveEvent = `{"type":"keepalive"}`

// KeepAlive returns a server-sent event that may come before the answer to a
// plain request, any number of times, or "" if no such event is safe.
func KeepAlive(p Protocol, request []byte) string {
	if gjson.GetBytes(request, "stream").Type != gjson.True {
		return ""
	}
	switch p {
	case AnthropicMessages:
		return "event: ping\ndata: {\"type\":\"ping\"}\n\n"
	case OpenAIResponses:
		return "event: keepalive\ndata: " + KeepAliveEvent + "\n\n"
	case OpenAIChat:
		return ": keepalive\n\n"
	default:
		return ""
	}
}

// StreamError returns the event that ends a stream which [KeepAlive] began, as
// a kind of error that agents retry.
func StreamError(p Protocol, message string) string {
	quoted, _ := json.Marshal(message) // a string always encodes
	text := `"message":` + string(quoted)
	switch p {
	case AnthropicMessages:
		return "event: error\n" + `data: {"type":"error","error":{"type":"overloaded_error",` + text + "}}\n\n"
	case OpenAIResponses:
		return "event: response.failed\n" + `data: {"type":"response.failed","response":{"status":"failed","error":{"code":"server_error",` + text + "}}}\n\n"
	default:
		return `data: {"error":{"type":"server_error",` + text + "}}\n\n"
	}
}
