package rawlog

import (
	"regexp"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/redact"
)

const (
	isoTime = `\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?`
	// lineStart may have a time before a header.
	lineStart = `^(?:\[?` + isoTime + `\]?\s+)?`
)

// A header's first group is its name.
var (
	claudeHeader = regexp.MustCompile(lineStart +
		`(?i)(user|human|assistant|claude|thinking|reasoning|plan|command|tool call|command output|tool result|result|token usage|tokens)[ \t]*:`)
	cursorHeader = regexp.MustCompile(lineStart + `(?i)\[?(tool (?:call|result)\b|<user_query>|<think>|(?:user|assistant):)\]?:?`)

	cursorTags  = regexp.MustCompile(`<user_query>|<think>`)
	anyTime     = regexp.MustCompile(isoTime)
	sessionLine = regexp.MustCompile(`(?i)^\s*session(?: id)?:\s*(\S+)`)
)

func kindOfHeader(name string) kind {
	switch strings.ToLower(name) {
	case "user", "human", "<user_query>", "user:":
		return prompt
	case "assistant", "claude", "assistant:":
		return reply
	case "thinking", "reasoning", "plan", "<think>":
		return reasoning
	case "command", "tool call":
		return call
	case "command output", "tool result", "result":
		return result
	}
	return tokens
}

// A block is a header and the lines up to the next.
type block struct {
	kind kind
	line int
	at   time.Time
	text []string
}

// openBlock returns the block that a line begins, if any. Only that line can date
// it: a time further on, or in a result, is more likely part of what is said.
func openBlock(header *regexp.Regexp, number int, line string) (b block, name string) {
	match := header.FindStringSubmatch(line)
	if match == nil {
		return block{}, ""
	}
	b = block{kind: kindOfHeader(match[1]), line: number, text: []string{line[len(match[0]):]}}
	if b.kind == result {
		line = match[0]
	}
	b.at, _ = parseTime(anyTime.FindString(line)) // Most have none.
	return b, match[1]
}

// addBlock names a call by its first words.
func (l *Log) addBlock(b block, words int) {
	it := item{kind: b.kind, at: b.at, text: strings.Join(b.text, "\n")}
	switch b.kind {
	case nothing:
		return
	case call:
		first := strings.Fields(redact.Preview(it.text, maxArguments))
		it.prose, it.tool = true, strings.Join(first[:min(words, len(first))], " ")
	case tokens:
		if it.usage, it.text = usageOfText(it.text), ""; it.usage.Total == 0 {
			l.Bad.Add(BadLine{Line: b.line, Error: "it has no counter such as input_tokens=N"})
			return
		}
	}
	l.add(it)
}

func isClaudeText(content string) bool {
	start, families := head(content, 6000), map[kind]bool{}
	for _, line := range Lines(start) {
		if match := claudeHeader.FindStringSubmatch(line); match != nil {
			families[kindOfHeader(match[1])] = true
		}
	}
	points := len(families)
	if strings.Contains(strings.ToLower(start), "claude code") {
		points += 2
	}
	return points >= 4 && !IsJSON(content)
}

func readClaudeText(l *Log, content string) {
	const words = 8
	var open block
	number := 0
	for line := range strings.SplitSeq(content, "\n") {
		number++
		if next, name := openBlock(claudeHeader, number, line); name != "" {
			l.addBlock(open, words)
			open = next
		} else if open.kind != nothing {
			open.text = append(open.text, line)
		} else if match := sessionLine.FindStringSubmatch(line); match != nil {
			l.SessionID = match[1]
		}
	}
	l.addBlock(open, words)
}

// isCursor leaves a log with no tags to the format whose headers it has, since both have tool lines.
func isCursor(content string) bool {
	if IsJSON(content) {
		return false
	}
	start := head(content, 5000)
	for _, line := range Lines(start) {
		b, name := openBlock(cursorHeader, 0, line)
		if strings.HasPrefix(name, "<") || b.kind >= call {
			return name[0] == '<' || !isClaudeText(content)
		}
	}
	return cursorTags.MatchString(start) && !isClaudeText(content)
}

type cursorReader struct {
	log  *Log
	open block
	// closer is the tag that ends the open block, if a tag began it.
	closer string
	// after is what the text after that tag is.
	after kind
}

func readCursor(l *Log, content string) {
	r := cursorReader{log: l}
	// A tag that is never closed must not take the rest of the log with it.
	lastCloser := map[string]int{"</user_query>": strings.LastIndex(content, "</user_query>"), "</think>": strings.LastIndex(content, "</think>")}
	number, offset := 0, 0
	for line := range strings.SplitSeq(content, "\n") {
		number++
		end := offset + len(line)
		for more := true; more; {
			if line, more = r.take(number, line); r.closer != "" && lastCloser[r.closer] < end-len(line) && more {
				l.Bad.Add(BadLine{Line: number, Error: "its tag is never closed"})
				r.closer, r.open, more = "", block{}, false
			}
		}
		offset = end + 1
	}
	r.begin(block{})
}

func (r *cursorReader) begin(next block) {
	r.log.addBlock(r.open, 6)
	r.open = next
}

// take reads a line up to its next tag, and returns what follows that.
func (r *cursorReader) take(number int, line string) (rest string, more bool) {
	if r.closer != "" {
		text, rest, closed := strings.Cut(line, r.closer)
		if r.open.text = append(r.open.text, text); closed {
			r.closer = ""
			r.begin(block{kind: r.after, line: number})
		}
		return rest, closed
	}
	trimmed := strings.TrimSpace(line)
	next, name := openBlock(cursorHeader, number, trimmed[:min(len(trimmed), headerBytes)])
	switch {
	case strings.HasPrefix(name, "<"):
		r.closer, next.text = "</"+strings.ToLower(name[1:]), nil
		r.begin(next)
		return line[strings.Index(line, name)+len(name):], true
	case strings.HasSuffix(name, ":"):
		if r.after = nothing; next.kind == reply {
			r.after = reply
		}
		next.text = nil
		r.begin(next)
		return line[strings.Index(line, name)+len(name):], true
	case name != "":
		next.text = []string{trimmed[len(cursorHeader.FindString(trimmed)):]}
		r.begin(next)
	case usageOfText(trimmed[:min(len(trimmed), headerBytes)]).Total > 0:
		at, _ := parseTime(anyTime.FindString(line)) // Most have none.
		r.begin(block{kind: tokens, line: number, at: at, text: []string{line}})
		r.begin(block{kind: r.after, line: number})
	default:
		if tag := cursorTags.FindStringIndex(line); tag != nil && r.open.kind < call {
			r.open.text = append(r.open.text, line[:tag[0]])
			return line[tag[0]:], true
		}
		r.open.text = append(r.open.text, line)
	}
	return "", false
}

// headerBytes is how far into a line its header, time and counters are looked for.
const headerBytes = 256
