package claudecode

import (
	"bytes"
	"errors"
	"strings"
	"time"
	"unsafe"

	"github.com/tidwall/gjson"
)

var errMalformed = errors.New("not a JSON object with a type")

// A line is what amp reads from the top level of one transcript line. Its
// strings share memory with the reader's buffer: clone whatever is kept.
type line struct {
	raw                            string
	kind, uuid                     string
	at                             time.Time
	session, madeIn, agent         string
	cwd, branch, version           string
	requestID, requestedModel      string
	sidechain, apiError, generated bool
	person, automatic              bool
	denied, cutShort               bool
	message, attachment, result    value
}

// decode walks the top level of text once, and gives up at the type of a line
// that needs no more than raw, if that.
func (l *line) decode(text []byte) error {
	text = bytes.TrimSpace(text)
	if len(text) < 2 || text[0] != '{' || text[len(text)-1] != '}' {
		return errMalformed
	}
	// A copy would be kept alive, whole, by any id cut from it.
	l.raw = unsafe.String(unsafe.SliceData(text), len(text))
	value(l.raw).members(l.set)
	if l.kind == "" {
		return errMalformed
	}
	return nil
}

func (l *line) set(key string, v value) bool {
	switch key {
	case "type":
		l.kind = v.str()
		return l.isConversation()
	case "uuid":
		l.uuid = v.str()
	case "timestamp":
		l.at = timeOf(v.str())
	case "sessionId":
		l.session = v.str()
	case "requestSessionId":
		l.madeIn = v.str()
	case "forkedFrom":
		if l.madeIn == "" {
			l.madeIn = v.get("sessionId").Str
		}
	case "agentId":
		l.agent = v.str()
	case "isSidechain":
		l.sidechain = v.isTrue()
	case "cwd":
		l.cwd = v.str()
	case "gitBranch":
		l.branch = v.str()
	case "version":
		l.version = v.str()
	case "requestId":
		l.requestID = v.str()
	case "requestedModel":
		l.requestedModel = v.str()
	case "isApiErrorMessage":
		l.apiError = v.isTrue()
	case "isMeta", "isCompactSummary":
		l.generated = l.generated || v.isTrue()
	case "promptSource":
		l.person = v.str() == "typed"
		l.automatic = l.automatic || v.str() == "system"
	case "origin":
		l.automatic = l.automatic || isAutomatic(v.get("kind").Str)
	case "toolDenialKind":
		l.denied = v.str() != ""
	case "toolCallEnded":
		l.cutShort = v != "null" && v != "false"
	case "message":
		l.message = v
	case "attachment":
		l.attachment = v
	case "toolUseResult":
		l.result = v
	}
	return true
}

func (l *line) isConversation() bool {
	switch l.kind {
	case "user", "assistant", "attachment", "system", "call-started":
		return true
	}
	return false
}

// gitBranch is empty for "HEAD", which is also written where there is no repository.
func (l *line) gitBranch() string {
	if l.branch == "HEAD" {
		return ""
	}
	return l.branch
}

// opensWithResult is a quick test for a tool's result. Text cannot pass for
// one, since the quotes in a string are escaped.
func (l *line) opensWithResult() bool {
	const reach = 128
	return strings.Contains(string(l.message[:min(len(l.message), reach)]), `"type":"tool_result"`)
}

// get finds a field that only rare lines have.
func (l *line) get(path string) gjson.Result { return gjson.Get(l.raw, path) }

// id is the line's own id or, failing that, its time.
func (l *line) id() string {
	if l.uuid == "" {
		return l.at.Format(time.RFC3339Nano)
	}
	return strings.Clone(l.uuid)
}

// isAutomatic reports whether the kind of a message's origin is other than a person.
func isAutomatic(kind string) bool {
	return kind != "" && kind != "human"
}

// timeOf is zero for a missing or unreadable time, as for anything unknown.
func timeOf(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	at, _ := time.Parse(time.RFC3339Nano, text)
	return at.UTC()
}

// textOf returns a string value in memory of its own.
func textOf(value gjson.Result) string {
	if len(value.Str) < len(value.Raw)-len(`""`) {
		return value.Str // unescaping has made the copy
	}
	return strings.Clone(value.Str)
}

// A block is one element of a message's content.
type block struct {
	kind, id, name    string
	failed            bool
	text, input, body value
}

// eachBlock visits a message's content, where a plain string is one text block.
func eachBlock(content value, visit func(b *block)) {
	if content.isString() {
		visit(&block{kind: "text", text: content})
		return
	}
	var b block
	for element := range content.elements {
		b = block{}
		element.members(b.set)
		visit(&b)
	}
}

func (b *block) set(key string, v value) bool {
	switch key {
	case "type":
		b.kind = v.str()
		return b.kind != "thinking" && b.kind != "image"
	case "id", "tool_use_id":
		b.id = v.str()
	case "name":
		b.name = v.str()
	case "is_error":
		b.failed = v.isTrue()
	case "text":
		b.text = v
	case "input":
		b.input = v
	case "content":
		b.body = v
	}
	return true
}

// contentText joins the text blocks of content.
func contentText(content value) string {
	var texts []string
	eachBlock(content, func(b *block) {
		if b.kind == "text" {
			texts = append(texts, b.text.text())
		}
	})
	return strings.Join(texts, "\n")
}
