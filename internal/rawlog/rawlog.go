// Package rawlog reads logs that no agent's own parser takes, and tells them as canonical events.
//
// A line that cannot be read costs only that line. Time is linear in the log.
package rawlog

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/canonical"

	"github.com/agent-monitor-proxy/amp/internal/jsonlist"
)

// The formats, by their names for amp ingest --adapter.
const (
	codexLines  = "codex_jsonl"
	cursorText  = "cursor_raw"
	claudeText  = "claude_code_transcript"
	claudeLines = "claude_code_jsonl"
)

// MaxItems is the most messages, calls and counts that a log may have.
const MaxItems = 100_000

// headLines is how many lines tell whether a log is JSON.
const headLines = 12

// colourCode is in text that was captured from a terminal.
var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

type format struct {
	name string
	// idPrefix goes before a session's id.
	idPrefix   string
	recognizes func(content string) bool
	read       func(l *Log, content string)
}

// formats are in the order in which they are tried.
func formats() []format {
	return []format{
		{codexLines, "", isCodex, readCodex},
		{cursorText, "cursor_", isCursor, readCursor},
		{claudeText, "claude_", isClaudeText, readClaudeText},
		{claudeLines, "claude_", isClaudeLines, readClaudeLines},
	}
}

// Formats lists the names that [Read] takes.
func Formats() []string {
	var names []string
	for _, f := range formats() {
		names = append(names, f.name)
	}
	return names
}

// A Log is what was read.
type Log struct {
	Format string
	// SessionID is the log's own if Named, and otherwise follows from what it says.
	SessionID string
	Named     bool
	// Timed is false if the log states no time at all.
	Timed bool
	Bad   BadLines

	goal, prompt string
	start        time.Time
	items        []item
}

type kind int

const (
	nothing kind = iota
	prompt
	reply
	reasoning
	call
	result
	tokens
)

// An item is one thing that a log tells.
type item struct {
	kind kind
	at   time.Time
	// text is a message, a call's arguments or a result.
	text         string
	tool, callID string
	// prose marks a call that is told in words, of which tool has the first few.
	prose, search bool
	usage         usage
}

// Clean returns content without a byte order mark, and with line feeds for line ends.
func Clean(content string) string {
	content = strings.ReplaceAll(strings.TrimPrefix(content, "\uFEFF"), "\r\n", "\n")
	if !strings.Contains(content, "\n") {
		content = strings.ReplaceAll(content, "\r", "\n")
	}
	return content
}

// Read reads [Clean] content in the named format, or in the one that it seems to have if the name is empty.
func Read(name, content string) (Log, error) {
	if strings.HasPrefix(head(content, 1), "[") && json.Valid([]byte(content)) {
		return Log{}, errors.New("the log is a JSON array: write one object on each line, as `jq -c '.[]'` does")
	}
	content = colourCode.ReplaceAllLiteralString(content, "")
	for _, f := range formats() {
		if f.name != name && (name != "" || !f.recognizes(content)) {
			continue
		}
		l := Log{Format: f.name}
		f.read(&l, content)
		if len(l.items) > MaxItems {
			return Log{}, fmt.Errorf("the log is over the limit of %d items", MaxItems)
		}
		if len(l.items) == 0 {
			return Log{}, fmt.Errorf("the log has nothing that %s can read%s", f.name, l.Bad.First())
		}
		l.finish(f)
		return l, nil
	}
	return Log{}, errors.New("the log is in no known format: name its adapter, one of " + strings.Join(Formats(), ", "))
}

func (l *Log) finish(f format) {
	digest := sha256.New()
	for _, it := range l.items {
		_, _ = fmt.Fprintln(digest, it.identity()) // A hash takes all.
		if l.start.IsZero() {
			l.start = it.at
		}
		if it.kind == prompt && l.prompt == "" {
			l.prompt = it.text
		}
	}
	l.Timed = !l.start.IsZero()
	if l.Named = l.SessionID != ""; l.Named {
		l.SessionID = f.idPrefix + l.SessionID
	} else {
		// As many digits as a time in milliseconds, which clients expect here.
		l.SessionID = fmt.Sprintf("%s%013d", cmp.Or(f.idPrefix, "codex_"), binary.BigEndian.Uint64(digest.Sum(nil))%1e13)
	}
}

func (it item) identity() string {
	return fmt.Sprintf("%d %d %q %q %q %v", it.kind, it.at.UnixMilli(), it.text, it.tool, it.callID, it.usage)
}

// add passes over a message with no text.
func (l *Log) add(it item) {
	if it.text = strings.TrimSpace(it.text); (it.text != "" || it.kind >= call) && len(l.items) <= MaxItems {
		l.items = append(l.items, it)
	}
}

// maxNamedLines is how many bad lines are told of one by one.
const maxNamedLines = 100

// BadLines are the lines that were skipped: how many, and the first of them.
type BadLines struct {
	Count int       `json:"bad_line_count,omitempty"`
	Lines []BadLine `json:"bad_lines,omitempty"`
}

// A BadLine says why a line was skipped, and never quotes it. File is set where there are several.
type BadLine struct {
	File  string `json:"file,omitempty"`
	Line  int    `json:"line"`
	Error string `json:"error"`
}

// Add counts a line.
func (b *BadLines) Add(line BadLine) {
	if b.Count++; len(b.Lines) < maxNamedLines {
		b.Lines = append(b.Lines, line)
	}
}

// First tells of the first bad line, if there is one, as the end of a sentence.
func (b BadLines) First() string {
	if len(b.Lines) == 0 {
		return ""
	}
	return fmt.Sprintf(" (line %d: %s)", b.Lines[0].Line, b.Lines[0].Error)
}

// Lines yields each line that is not blank, trimmed, with its number.
func Lines(content string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(content) {
			number++
			// Files that were joined have a byte order mark at each seam.
			if line = strings.TrimSpace(strings.TrimPrefix(line, "\uFEFF")); line != "" && !yield(number, line) {
				return
			}
		}
	}
}

// IsJSON reports whether at least half of the first lines begin as JSON objects, with no header before them.
func IsJSON(content string) bool {
	var seen, objects int
	for _, line := range Lines(content) {
		if seen++; line[0] == '{' {
			objects++
		} else if objects == 0 && (claudeHeader.MatchString(line) || cursorHeader.MatchString(line)) {
			return false
		}
		if seen == headLines {
			break
		}
	}
	return objects > 0 && 2*objects >= seen
}

var errNoObject = errors.New("the line is not a JSON object")

// CheckLine says why no parser may see a line. One that is nested deeper than encoding/json allows is no object.
func CheckLine(line string) error {
	text := []byte(line)
	if !strings.HasPrefix(line, "{") || !json.Valid(text) {
		return errNoObject
	}
	if err := jsonlist.Check(text, jsonlist.MaxElements); err != nil {
		return fmt.Errorf("the line has %w", err)
	}
	return nil
}

// objects visits the type, time and payload of each line of JSON.
func (l *Log) objects(content string, visit func(kind string, at time.Time, payload gjson.Result)) {
	for number, line := range Lines(content) {
		if err := CheckLine(line); err != nil {
			l.Bad.Add(BadLine{Line: number, Error: err.Error()})
			continue
		}
		fields := gjson.GetMany(line, "type", "timestamp", "payload")
		at, ok := parseTime(fields[1].Str)
		if !ok && fields[1].Type != gjson.Null {
			l.Bad.Add(BadLine{Line: number, Error: "its timestamp is not an ISO 8601 time"})
			continue
		}
		visit(fields[0].Str, at, fields[2])
	}
}

// parseTime takes a time with no zone for UTC.
func parseTime(text string) (time.Time, bool) {
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05"} {
		if at, err := time.Parse(layout, text); err == nil && canonical.IsPlausible(at) {
			return at.UTC().Truncate(time.Millisecond), true
		}
	}
	return time.Time{}, false
}

// textOf returns a string, the text in a list of content parts, or any other value as JSON.
func textOf(value gjson.Result) string {
	if !value.IsArray() {
		return value.String()
	}
	var parts []string
	for _, part := range value.Array() {
		if text := cmp.Or(part.Str, part.Get("text").Str); text != "" {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, "\n")
}

func head(content string, length int) string {
	content = strings.TrimSpace(content)
	return content[:min(len(content), length)]
}
