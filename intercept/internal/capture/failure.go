package capture

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// minSecret is the length from which a credential cannot pass for a word.
const minSecret = 8

// addFailure adds an error that the provider stated, or else that cause tells.
func (c *call) addFailure(stated string, cause error, at time.Time) {
	text := c.request.scrub(c.describe(stated, cause))
	final := c.isFinal(text)
	recorder, ok := c.namer.(retryRecorder)
	inFiles := c.converses() && (final || (ok && recorder.RecordsRetries()))
	c.add(event.Record{Kind: event.KindNote, ID: newID(), Name: event.NoteError, Start: at, Text: text, Fallback: inFiles})
	if !c.converses() {
		return
	}
	c.remember(func(talk *conversation) { talk.failed = true })
	if final {
		c.addTurnEnd(event.Failed, text, at)
	} else {
		c.addIdle(at)
	}
}

func (c *call) describe(stated string, cause error) string {
	if wrapped, ok := errors.AsType[*url.Error](cause); ok {
		cause = wrapped.Err // without the address
	}
	switch {
	case stated != "":
		return stated
	case c.status >= http.StatusBadRequest:
		return fmt.Sprintf("%d %s", c.status, http.StatusText(c.status))
	case c.decoder == nil:
		return fmt.Sprintf("no response: %v", cause)
	case cause == nil, errors.Is(cause, io.EOF):
		return "the response broke off"
	default:
		return fmt.Sprintf("the response broke off: %v", cause)
	}
}

// isFinal tells a failure that ends the turn from one that clients retry.
func (c *call) isFinal(text string) bool {
	switch c.status {
	case http.StatusRequestTimeout, http.StatusConflict:
		return false
	case http.StatusTooManyRequests:
		return strings.Contains(text, "usage limit")
	default:
		return c.status >= http.StatusBadRequest && c.status < http.StatusInternalServerError
	}
}

// scrub takes the request's credentials and query out of an error, which may quote them.
func (req Request) scrub(text string) string {
	secrets := []string{req.URL.RawQuery}
	collect := func(fields map[string][]string) {
		for name, values := range fields {
			if slices.ContainsFunc([]string{"auth", "key", "token", "cookie", "secret"}, func(mark string) bool {
				return strings.Contains(strings.ToLower(name), mark)
			}) {
				secrets = append(secrets, strings.Fields(strings.Join(values, " "))...)
			}
		}
	}
	collect(req.Header)
	collect(req.URL.Query())
	for _, secret := range secrets {
		if len(secret) >= minSecret {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	return text
}
