package loop

import (
	"regexp"
	"strings"
)

const (
	// mask stands for a word that differs between equal runs.
	mask = "\x00"
	// maxNoise is the longest word, in bytes, that is searched for noise.
	maxNoise = 512

	clock = `\d\d?:\d\d(?::\d\d)?(?:[.:]\d+)?`
	date  = `\d{4}[-/]\d\d[-/]\d\d`
	uuid  = `[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`
)

var (
	// noise is a whole word: a time, a duration, an address, a pid or a request's id.
	noise = regexp.MustCompile(`^(?:` + clock + `(?:Z|[AP]M)?|` + date + `(?:T` + clock + `(?:Z|-\d\d:?\d\d)?)?|1[7-9]\d{8}(?:\d{3}|\.\d+)?` +
		`|(?:\d+(?:\.\d+)?(?:ns|us|µs|ms|s|secs?|m|mins?|h))+|0x[0-9a-f]{8,}|(?:node|pid|PID):\d+|[a-z]+_[A-Za-z0-9]{20,})$`)
	// randomPart is noise within a word. Only the first name below a temporary
	// folder is random: a project may lie further down.
	randomPart = regexp.MustCompile(uuid + `|pytest-\d+|` + date + `T[\d_.:-]+Z?|(?:/tmp|/var/folders/[^/]+/[^/]+/T|\\Temp)[/\\][^/\\:]+`)
	timeToGo   = regexp.MustCompile(`\d ?(?:s|secs?|seconds?|m|mins?|minutes?)? (?:remaining|left)\b|\b(?:remaining|left|ETA):? \d`)
	// fraction is a time whose milliseconds follow a comma.
	fraction = regexp.MustCompile(`(:\d\d),\d{3}\b`)
)

// withoutNoise masks what differs between equal runs, and evens out white
// space. A plain number stays, since it may be progress, unless the word before
// or after it says what it is.
func withoutNoise(text string) string {
	var clean strings.Builder
	clean.Grow(len(text))
	for line := range strings.Lines(text) {
		if line = strings.Join(strings.Fields(line), " "); countsDown(line) {
			clean.WriteString(line + "\n")
			continue
		}
		if strings.Contains(line, ",") {
			line = fraction.ReplaceAllString(line, "$1")
		}
		gap, word, rest := nextWord(line)
		if gap == "" && word == "" {
			continue
		}
		for before := ""; gap != "" || word != ""; {
			nextGap, after, remainder := nextWord(rest)
			clean.WriteString(gap)
			clean.WriteString(masked(before, word, after))
			before, gap, word, rest = word, nextGap, after, remainder
		}
		clean.WriteByte('\n')
	}
	return clean.String()
}

// nextWord splits s around its first word, which may be a path, a time or a decimal.
func nextWord(s string) (gap, word, rest string) {
	start := 0
	for start < len(s) && !isWordByte(s[start]) {
		start++
	}
	end := start
	for end < len(s) && (isWordByte(s[end]) || s[end] == '.' || s[end] == ':' || s[end] == '-') {
		end++
	}
	word = strings.TrimRight(s[start:end], ".:-")
	return s[:start], word, s[start+len(word):]
}

func isWordByte(b byte) bool {
	const firstNonASCII = 0x80
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '_' || b == '/' || b == '\\' || b >= firstNonASCII
}

func masked(before, word, after string) string {
	if len(word) > maxNoise {
		return word
	}
	hasDigit := strings.ContainsAny(word, "0123456789")
	if hasDigit && (namesNoise(before) || isTimeUnit(after) || isRandomHex(word) || noise.MatchString(word)) {
		return mask
	}
	if hasDigit && strings.Contains(word, "-") || strings.Contains(word, "/tmp/") || strings.Contains(word, "/T/") || strings.Contains(word, `\Temp\`) {
		return randomPart.ReplaceAllLiteralString(word, mask)
	}
	return word
}

func namesNoise(word string) bool {
	switch strings.ToLower(word) {
	case "pid", "ppid", "goroutine", "seed", "time", "timestamp", "elapsed", "took", "duration", "duration_ms", "durationms",
		"request_id", "requestid", "request-id", "x-request-id", "trace_id", "traceid":
		return true
	}
	return false
}

// countsDown reports whether the times in a line are progress.
func countsDown(line string) bool {
	worthMatching := strings.Contains(line, " remaining") || strings.Contains(line, " left") || strings.Contains(line, "ETA")
	return worthMatching && timeToGo.MatchString(line)
}

func isTimeUnit(word string) bool {
	switch word {
	case "ns", "µs", "ms", "s", "sec", "secs", "second", "seconds", "milliseconds", "min", "minutes":
		return true
	}
	return false
}

// isRandomHex leaves out the lengths of a commit's id, since a new commit is progress.
func isRandomHex(word string) bool {
	const shortest, commit = 12, 40
	return len(word) >= shortest && len(word) != commit && strings.Trim(word, "0123456789abcdef") == "" && strings.ContainsAny(word, "abcdef")
}
