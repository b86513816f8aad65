package claudecode

import (
	"bufio"
	"cmp"
	"io"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

// maxLookaheadLine is the longest line that a look into a transcript passes.
const maxLookaheadLine = 64 << 20

// A history is what a fork took over from other sessions. The copies open the
// file under the fork's own session id, and only the responses among them name
// the session that made them.
type history struct {
	// Origin made the current line, and is empty for the file's own.
	Origin string `json:"origin,omitempty"`
	// Spans is the copied history as far as it has been looked at.
	Spans []span `json:"spans,omitempty"`
	// Over is true once the file's own session has made a request.
	Over bool `json:"over,omitempty"`
}

// A birth tells copies that name no maker. A file may open with the queueing
// of its own first prompt, and then all that is older was copied.
type birth struct {
	At time.Time `json:"at,omitzero"`
	// Past is true from the first message that is not older.
	Past bool `json:"past,omitempty"`
}

func (b *birth) see(l *line) {
	switch {
	case b.Past:
	case l.kind == "queue-operation" && b.At.IsZero():
		b.At = timeOf(l.get("timestamp").Str)
	case (l.kind == "user" || l.kind == "assistant") && !b.follows(l.at):
		*b = birth{Past: true}
	}
}

func (b *birth) follows(at time.Time) bool { return !at.IsZero() && at.Before(b.At) }

// copied reports whether the current line is another session's.
func (p *parser) copied() bool { return p.Fork.Origin != "" || p.Birth.follows(p.line.at) }

// A span is the part of a history that one session made.
type span struct {
	Session string    `json:"session"`
	Through time.Time `json:"through"`
}

func (h *history) answeredIn(origin string) {
	if origin == "" {
		*h = history{Over: true}
	}
	h.Origin = origin
}

func (h *history) originAt(at time.Time) string {
	for _, s := range h.Spans {
		if !at.After(s.Through) {
			return s.Session
		}
	}
	return ""
}

// origin is the other session that l itself names as its maker. Older versions
// leave the original's id on every copied line.
func (l *line) origin(own string) string {
	if maker := cmp.Or(l.madeIn, l.session); maker != own {
		return strings.Clone(maker)
	}
	return ""
}

func (p *parser) statedOrigin() string {
	if p.subagent != "" && p.line.madeIn == "" {
		return "" // a subagent's folder tells its session better than its lines do
	}
	return p.line.origin(p.Session)
}

// findOrigin decides which session made the prompt on the current line. It
// reads ahead to the response, because holding the prompt back until then
// would delay the first prompt of every live session.
func (p *parser) findOrigin() {
	h := &p.Fork
	if h.Origin = p.statedOrigin(); h.Origin != "" || h.Over || p.subagent != "" {
		return
	}
	if h.originAt(p.line.at) == "" {
		h.Spans = p.copiedSpans(p.Session)
	}
	h.Origin = h.originAt(p.line.at)
}

// copiedSpans reads a transcript up to the first request of its own session.
func (p *parser) copiedSpans(own string) []span {
	var spans []span
	var unanswered time.Time
	extend := func(session string, through time.Time) {
		if len(spans) == 0 || spans[len(spans)-1].Session != session {
			spans = append(spans, span{Session: session})
		}
		spans[len(spans)-1].Through = through
	}
	p.peek(func(l *line) bool {
		switch l.kind {
		case "api-request":
			return false
		case "assistant":
			if origin := l.origin(own); origin != "" {
				extend(origin, l.at)
				unanswered = time.Time{}
				return true
			}
			return l.apiError || l.message.get("model").Str == syntheticModel
		case "user":
			if kind, _ := l.classify(l.message.member("content"), func(*block) {}); kind == inputPrompt && len(spans) > 0 {
				// The fork's own prompt is the last before its request.
				if !unanswered.IsZero() {
					extend(spans[len(spans)-1].Session, unanswered)
				}
				unanswered = l.at
			}
		}
		return true
	})
	return spans
}

// peek visits a transcript's lines for as long as visit returns true. What it
// cannot read it passes over: the reading proper reports that.
func peek(path string, visit func(*line) bool) {
	file, err := plainfile.Open(path)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }()
	peekInto(file, visit)
}

func (p *parser) peek(visit func(*line) bool) {
	if p.handed != "" {
		peekInto(strings.NewReader(p.handed), visit)
	} else {
		peek(p.path, visit)
	}
}

func peekInto(transcript io.Reader, visit func(*line) bool) {
	lines := bufio.NewScanner(transcript)
	lines.Buffer(nil, maxLookaheadLine)
	for lines.Scan() {
		var l line
		if l.decode(lines.Bytes()) == nil && !visit(&l) {
			return
		}
	}
}
