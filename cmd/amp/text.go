package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// isControl reports whether a terminal would act on r rather than show it.
func isControl(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// plain makes text one line that a terminal can only show: line breaks and
// tabs become spaces, and other controls are spelled out.
func plain(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case !isControl(r):
			out.WriteRune(r)
		case unicode.IsSpace(r):
			out.WriteByte(' ')
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// plainJSON escapes the controls that JSON allows unescaped, such as the
// one-character form of a terminal's escape sequence. The value is the same.
func plainJSON(text []byte) []byte {
	out := make([]byte, 0, len(text)+1)
	for _, r := range string(text) {
		if r > ' ' && isControl(r) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

func jsonFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }

func (a *app) printJSON(value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := a.stdout.Write(plainJSON(text.Bytes()))
	return err
}

// describeState gives "waiting (permission)", with a question mark after a guess.
func describeState(state event.State, reason event.Reason, guessed bool) string {
	text := string(state)
	if guessed {
		text += "?"
	}
	if reason != "" {
		text += " (" + string(reason) + ")"
	}
	return text
}

// shortDuration gives d in its largest unit, rounded down.
func shortDuration(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dd", d/day)
	}
}

// shortCount gives 999, 12.3k or 4.5M.
func shortCount(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	value, units := float64(n)/1000, "kMBT"
	for value >= 999.95 && len(units) > 1 {
		value, units = value/1000, units[1:]
	}
	return fmt.Sprintf("%.1f%c", value, units[0])
}
