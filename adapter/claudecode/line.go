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
	message, attachment, result    gjson.Result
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
	gjson.Parse(l.raw).ForEach(l.set)
	if l.kind == "" {
		return errMalformed
	}
	return nil
}

func (l *line) set(key, value gjson.Result) bool {
	switch key.Str {
	case "type":
		l.kind = value.Str
		return l.isConversation()
	case "uuid":
		l.uuid = value.Str
	case "timestamp":
		l.at = timeOf(value)
	case "sessionId":
		l.session = value.Str
	case "requestSessionId":
		l.madeIn = value.Str
	case "forkedFrom":
		if l.madeIn == "" {
			l.madeIn = value.Get("sessionId").Str
		}
	case "agentId":
		l.agent = value.Str
	case "isSidechain":
		l.sidechain = value.Bool()
	case "cwd":
		l.cwd = value.Str
	case "gitBranch":
		l.branch = value.Str
	case "version":
		l.version = value.Str
	case "requestId":
		l.requestID = value.Str
	case "requestedModel":
		l.requestedModel = value.Str
	case "isApiErrorMessage":
		l.apiError = value.Bool()
	case "isMeta", "isCompactSummary":
		l.generated = l.generated || value.Bool()
	case "promptSource":
		l.person = value.Str == "typed"
		l.automatic = l.automatic || value.Str == "system"
	case "origin":
		l.automatic = l.automatic || isAutomatic(value)
	case "toolDenialKind":
		l.denied = value.Str != ""
	case "toolCallEnded":
		l.cutShort = value.Type != gjson.Null && value.Type != gjson.False
	case "message":
		l.message = value
	case "attachment":
		l.attachment = value
	case "toolUseResult":
		l.result = value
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

// get finds a field that only rare lines have.
func (l *line) get(path string) gjson.Result { return gjson.Get(l.raw, path) }

// id is the line's own id or, failing that, its time.
func (l *line) id() string {
	if l.uuid == "" {
		return l.at.Format(time.RFC3339Nano)
	}
	return strings.Clone(l.uuid)
}

// isAutomatic reports whether a message's origin is other than a person.
func isAutomatic(origin gjson.Result) bool {
	kind := origin.Get("kind").Str
	return kind != "" && kind != "human"
}

// timeOf is zero for a missing or unreadable time, as for anything unknown.
func timeOf(value gjson.Result) time.Time {
	if value.Str == "" {
		return time.Time{}
	}
	at, _ := time.Parse(time.RFC3339Nano, value.Str)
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
	text, input, body gjson.Result
}

// eachBlock visits a message's content, where a plain string is one text block.
func eachBlock(content gjson.Result, visit func(b *block)) {
	if content.Type == gjson.String {
		visit(&block{kind: "text", text: content})
		return
	}
	var b block
	content.ForEach(func(_, element gjson.Result) bool {
		b = block{}
		element.ForEach(b.set)
		visit(&b)
		return true
	})
}

func (b *block) set(key, value gjson.Result) bool {
	switch key.Str {
	case "type":
		b.kind = value.Str
		return b.kind != "thinking" && b.kind != "image"
	case "id", "tool_use_id":
		b.id = value.Str
	case "name":
		b.name = value.Str
	case "is_error":
		b.failed = value.Bool()
	case "text":
		b.text = value
	case "input":
		b.input = value
	case "content":
		b.body = value
	}
	return true
}

// contentText joins the text blocks of content.
func contentText(content gjson.Result) string {
	var texts []string
	eachBlock(content, func(b *block) {
		if b.kind == "text" {
			texts = append(texts, textOf(b.text))
		}
	})
	return strings.Join(texts, "\n")
}
