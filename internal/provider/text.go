package provider

import (
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// maxText bounds a reply, a prompt, and a tool's input or output.
	maxText = 32 << 10
	// maxLabel bounds an id, a name, a summary and an error.
	maxLabel = 2 << 10
	// maxItems bounds the tool calls of a response, and the results of a request.
	maxItems = 128
	// maxCount is past any real count, and keeps sums from overflowing.
	maxCount = 1 << 40
)

// clip returns a valid copy of at most n bytes of s.
func clip(s string, n int) string {
	return strings.Clone(strings.ToValidUTF8(s[:min(len(s), n)], ""))
}

func label(value gjson.Result) string { return clip(value.Str, maxLabel) }

// setLabel leaves what an earlier event said if this one says nothing.
func setLabel(known *string, value gjson.Result) {
	if value.Str != "" && value.Str != *known {
		*known = label(value)
	}
}

func count(value gjson.Result) int64 { return min(max(value.Int(), 0), maxCount) }

// textOrJSON reads a value that is a string in some services and an object in others.
func textOrJSON(value gjson.Result) string {
	if value.Type == gjson.JSON {
		return value.Raw
	}
	return value.Str
}

// An excerpt is the first maxText bytes of a text that comes in pieces.
type excerpt []byte

func (e *excerpt) add(piece string) { *e = append(*e, piece[:min(len(piece), maxText-len(*e))]...) }

// addLine adds a piece that is not part of the one before.
func (e *excerpt) addLine(piece string) {
	if piece != "" && len(*e) > 0 {
		e.add("\n")
	}
	e.add(piece)
}

func (e *excerpt) String() string { return strings.ToValidUTF8(string(*e), "") }

// contentText reads content that is a string or a list of parts.
func contentText(content gjson.Result) string {
	var text excerpt
	for _, part := range content.ForEach {
		text.addLine(partText(part))
	}
	return text.String()
}

func partText(part gjson.Result) string {
	if part.IsObject() {
		return part.Get("text").Str
	}
	return part.Str
}
