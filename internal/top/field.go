package top

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/agent-monitor-proxy/amp/internal/display"
)

// maxFieldBytes is the daemon's limit on a hint.
const maxFieldBytes = 8 << 10

// A field is text that is being typed, parted at the cursor.
type field struct{ before, after string }

func (f *field) String() string { return f.before + f.after }

// insert refuses text that does not fit whole. Terminals paste a line break as a return.
func (f *field) insert(text string) bool {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if len(f.String())+len(text) > maxFieldBytes {
		return false
	}
	f.before += text
	return true
}

func (f *field) edit(key string) {
	_, last := utf8.DecodeLastRuneInString(f.before)
	_, next := utf8.DecodeRuneInString(f.after)
	cursor := len(f.before)
	switch key {
	case "left", "ctrl+b":
		f.moveTo(cursor - last)
	case "right", "ctrl+f":
		f.moveTo(cursor + next)
	case "home", "ctrl+a":
		f.moveTo(0)
	case "end", "ctrl+e":
		f.moveTo(len(f.String()))
	case "backspace", "ctrl+h":
		f.before = f.before[:cursor-last]
	case "delete", "ctrl+d":
		f.after = f.after[next:]
	case "ctrl+w", "alt+backspace":
		f.before = strings.TrimRightFunc(strings.TrimRightFunc(f.before, unicode.IsSpace), func(r rune) bool { return !unicode.IsSpace(r) })
	case "ctrl+u":
		f.before = ""
	case "ctrl+k":
		f.after = ""
	}
}

func (f *field) moveTo(offset int) {
	text := f.String()
	f.before, f.after = text[:offset], text[offset:]
}

// view is the text from as far back as keeps the cursor within width, and the cursor's column.
func (f *field) view(width int) (text string, cursor int) {
	before := display.Plain(f.before)
	if excess := ansi.StringWidth(before) - (width - 2); excess > 0 {
		before = ansi.TruncateLeft(before, excess+2, "…")
	}
	return before + display.Plain(f.after), ansi.StringWidth(before)
}
