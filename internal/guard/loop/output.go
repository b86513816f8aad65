package loop

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// outputEnd is how many bytes at each end of an output are cleared of noise.
	// What lies between must be exactly equal.
	outputEnd = 32 << 10
	// minCause is the fewest words in a line that names the cause of an error.
	minCause = 4
	// maxCause is how many bytes of a result are searched for a misuse.
	maxCause = 200
	// endLines is the most lines in each end of a long output.
	endLines = 200
)

var (
	// heading is a line that an agent puts before what a command wrote.
	heading = regexp.MustCompile(`^(?:(?:(?:Error: )?Exit code:?|Process exited with code) (-?\d+)|Script (?:completed|failed)|Script error:|Output:|` +
		`(?:Chunk ID:|Wall time:?|Original token count:|Total output lines:|Process running with session ID) .*|\(\w+ completed with no output\))(?:\r?\n|$)`)
	// misuse is an error that no waiting will cure.
	misuse = regexp.MustCompile(`(?i)(?:unknown|unrecognized|invalid) (?:flag|option|command|process)|command not found|no (?:task|shell) found`)
	colour = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)
)

// An output is a call's result without its noise. The zero output is an empty one.
type output struct {
	hash, firstLine uint64
	words           words
	misuse          bool
}

// readOutput also reports whether the text tells of an exit code other than zero.
func readOutput(text string) (out output, exitedBadly bool) {
	var middle, tail string
	if len(text) > 2*outputEnd {
		text, middle, tail = cutEnds(text)
	}
	text, exitedBadly = unwrap(text)
	text = withoutNoise(text)
	if text == "" && middle == "" {
		return output{}, exitedBadly
	}
	out.hash = hashOf(text, middle, withoutNoise(tail))
	out.misuse = misuse.MatchString(text[:min(len(text), maxCause)])
	out.words.add(text)
	out.words.cut = out.words.cut || middle != ""
	if first, _, _ := strings.Cut(text, "\n"); strings.Count(first, " ") >= minCause-1 {
		out.firstLine = hashOf(first)
	}
	return out, exitedBadly
}

// cutEnds counts lines, so that the cuts stay in place when noise changes its width.
func cutEnds(text string) (head, middle, tail string) {
	head, tail = text[:outputEnd], text[len(text)-outputEnd:]
	first, last := strings.SplitAfter(head, "\n"), strings.SplitAfter(tail, "\n")
	head = cmp.Or(strings.Join(first[:min(len(first)-1, endLines)], ""), head)
	tail = strings.Join(last[max(1, len(last)-endLines):], "")
	return head, text[len(head) : len(text)-len(tail)], tail
}

// unwrap takes what a command wrote out of the headings and the JSON that some
// sources keep and others drop.
func unwrap(text string) (body string, exitedBadly bool) {
	var lines strings.Builder
	for line := range strings.Lines(text) {
		if lines.Len() == 0 {
			if match := heading.FindStringSubmatch(line); match != nil || line == "\n" {
				exitedBadly = exitedBadly || (match != nil && match[1] != "" && match[1] != "0")
				continue
			}
		}
		if strings.HasPrefix(line, `{"chunk_id"`) || strings.HasPrefix(line, `{"output"`) {
			fields := gjson.GetMany(line, "output", "exit_code", "metadata.exit_code", "chunk_id")
			if fields[0].Type == gjson.String && (fields[2].Exists() || fields[3].Exists()) {
				line, exitedBadly = fields[0].Str+"\n", exitedBadly || fields[1].Int() != 0 || fields[2].Int() != 0
			}
		}
		lines.WriteString(line)
	}
	body = strings.TrimPrefix(lines.String(), "<tool_use_error>")
	return colour.ReplaceAllString(strings.TrimSuffix(body, "</tool_use_error>"), ""), exitedBadly
}
