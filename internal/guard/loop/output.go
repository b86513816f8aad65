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
)

var (
	// heading is a line that an agent puts before what a command wrote.
	heading = regexp.MustCompile(`^(?:(?:(?:Error: )?Exit code:?|Process exited with code) (-?\d+)|Script (?:completed|failed)|Script error:|Output:|` +
		`(?:Chunk ID:|Wall time:?|Original token count:|Total output lines:|Process running with session ID) .*|\(\w+ completed with no output\))(?:\r?\n|$)`)
	colour = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)
)

// An output is a call's result without its noise. The zero output is an empty one.
type output struct {
	hash, firstLine uint64
	words           words
}

// readOutput also reports whether the text tells of an exit code other than zero.
func readOutput(text string) (out output, exitedBadly bool) {
	var middle, tail string
	if len(text) > 2*outputEnd {
		// Cuts at line ends stay in place when noise changes its width.
		headEnd := cmp.Or(strings.LastIndexByte(text[:outputEnd], '\n')+1, outputEnd)
		tailStart := len(text) - outputEnd
		tailStart += strings.IndexByte(text[tailStart:], '\n') + 1
		text, middle, tail = text[:headEnd], text[headEnd:tailStart], text[tailStart:]
	}
	text, exitedBadly = unwrap(text)
	text = withoutNoise(text)
	if text == "" && middle == "" {
		return output{}, exitedBadly
	}
	out.hash = hashOf(text, middle, withoutNoise(tail))
	out.words.add(text)
	out.words.cut = out.words.cut || middle != ""
	if first, _, _ := strings.Cut(text, "\n"); strings.Count(first, " ") >= minCause-1 {
		out.firstLine = hashOf(first)
	}
	return out, exitedBadly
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
