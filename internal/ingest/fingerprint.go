package ingest

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/rawlog"
)

const (
	// maxCandidates sessions are compared with a log, each by its first openingRecords.
	maxCandidates  = 200
	openingRecords = 20

	fingerprintRunes = 320
	minPromptScore   = 0.52
	// distinctWords is the fewest words of a prompt that two sessions are unlikely to share by chance.
	// A shorter one matches only a session that was running when the log began, give or take slack.
	distinctWords = 5
	slack         = time.Minute
)

// A fingerprint is a prompt without case and punctuation.
type fingerprint struct {
	text  string
	terms map[string]bool
	// words counts two terms of a script without spaces as one.
	words float64
}

func fingerprintOf(prompt string) fingerprint {
	words := strings.FieldsFunc(strings.ToLower(norm.NFKC.String(firstRunes(prompt, 10*fingerprintRunes))), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark)
	})
	f := fingerprint{text: firstRunes(strings.Join(words, " "), fingerprintRunes), terms: map[string]bool{}}
	add := func(term string, weight float64) {
		if !f.terms[term] {
			f.terms[term], f.words = true, f.words+weight
		}
	}
	for word := range strings.FieldsSeq(f.text) {
		letters := []rune(word)
		for len(letters) > 0 {
			dense := isDense(letters[0])
			run := letters
			if end := slices.IndexFunc(letters, func(r rune) bool { return isDense(r) != dense }); end >= 0 {
				run = letters[:end]
			}
			if letters = letters[len(run):]; !dense && len(run) >= 3 {
				add(string(run), 1)
			}
			for i := 1; dense && i < len(run); i++ {
				add(string(run[i-1:i+1]), 0.5)
			}
		}
	}
	return f
}

// isDense holds for the scripts whose words are short or not set apart, which are compared by pairs of letters.
func isDense(r rune) bool {
	return r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

func (f fingerprint) similarity(other fingerprint) float64 {
	const minContained = 18
	switch shorter := min(utf8.RuneCountInString(f.text), utf8.RuneCountInString(other.text)); {
	case shorter == 0:
		return 0
	case f.text == other.text:
		return 1
	case shorter >= minContained && (strings.Contains(f.text, other.text) || strings.Contains(other.text, f.text)):
		return 0.9
	}
	shared := 0
	for term := range f.terms {
		if other.terms[term] {
			shared++
		}
	}
	return float64(shared) / float64(max(1, len(f.terms)+len(other.terms)-shared))
}

func timeScore(gap time.Duration) float64 {
	switch hours := gap.Hours(); {
	case hours <= 0.5:
		return 1
	case hours <= 6:
		return 0.8
	case hours <= 24:
		return 0.5
	case hours <= 72:
		return 0.25
	}
	return 0
}

// confidenceOf is zero for prompts that differ too much.
func confidenceOf(a, b fingerprint, gap time.Duration) float64 {
	prompt := a.similarity(b)
	if prompt < minPromptScore {
		return 0
	}
	return math.Round((0.78*prompt+0.22*timeScore(gap))*1000) / 1000
}

// match returns the recorded session that a log most likely tells of, or no confidence.
func (j job) match(ctx context.Context, log rawlog.Log, now time.Time) (best event.Session, confidence float64, err error) {
	store, err := j.options.Book.Store(ctx)
	if err != nil {
		return best, 0, err
	}
	start, own := log.Start(now), fingerprintOf(log.Prompt())
	candidates, err := store.RecordedAround(ctx, j.from.Tenant, start, j.options.Window, maxCandidates)
	if err != nil {
		return best, 0, err
	}
	for _, candidate := range candidates {
		prompt, source, err := openingOf(ctx, store, candidate)
		if err != nil {
			return best, 0, err
		}
		other := fingerprintOf(prompt)
		gap := max(0, start.Sub(candidate.EndedAt.Time()), candidate.StartedAt.Time().Sub(start))
		score := confidenceOf(own, other, gap)
		if score <= confidence || score < j.options.MinConfidence {
			continue
		}
		plausible := min(own.words, other.words) >= distinctWords || log.Timed && gap <= slack
		if source == log.Format {
			if plausible, err = j.continues(ctx, log, candidate, now); err != nil {
				return best, 0, err
			}
		}
		if plausible {
			best, confidence = candidate.Name(), score
		}
	}
	return best, confidence, nil
}

// openingOf returns a session's prompt, and the format of the log that began it, if one did.
func openingOf(ctx context.Context, store *history.Store, session history.Session) (prompt, source string, err error) {
	page, err := store.Timeline(ctx, session, "", openingRecords)
	records := make([]canonical.Priced, len(page.Records))
	for i, r := range page.Records {
		records[i].Record = r.Record
	}
	log := canonical.FromRecords(session.Name(), records)
	prompt = log.UserPrompt
	for _, e := range log.Events {
		switch e.Kind {
		case kindStart:
			source = sourceOf(e)
		case kindIntent:
			prompt = cmp.Or(prompt, e.Payload.Text("description", "title"))
		}
	}
	return cmp.Or(prompt, log.Goal), source, err
}

// continues reports whether a log and the one that made a session are the same at two lengths.
// Any other two logs of one format are of two sessions.
func (j job) continues(ctx context.Context, log rawlog.Log, session history.Session, now time.Time) (bool, error) {
	const least = 3 // A start and a prompt prove nothing.
	if log.Named {
		return false, nil
	}
	existing, err := j.options.Book.Load(ctx, session)
	isEnd := func(e canonical.Event) bool { return e.Kind == kindEnd }
	had, has := slices.DeleteFunc(existing.Events, isEnd), slices.DeleteFunc(log.Events(session.ID, now), isEnd)
	n := min(len(had), len(has))
	return n >= least && slices.EqualFunc(had[:n], has[:n], func(a, b canonical.Event) bool { return a.ID == b.ID }), err
}
