// Package display words instances, figures and tables for a terminal, so that
// every command says a thing the same way.
package display

import (
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// IsControl reports whether a terminal would act on r rather than show it.
func IsControl(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Plain makes text one line that a terminal can only show: line breaks and
// tabs become spaces, and other controls are spelled out.
func Plain(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case !IsControl(r):
			out.WriteRune(r)
		case unicode.IsSpace(r):
			out.WriteByte(' ')
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// Duration gives d in its largest unit, rounded down.
func Duration(d time.Duration) string {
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

// Count gives 999, 12.3k or 4.5M.
func Count(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	value, units := float64(n)/1000, "kMBT"
	for value >= 999.95 && len(units) > 1 {
		value, units = value/1000, units[1:]
	}
	return fmt.Sprintf("%.1f%c", value, units[0])
}

// Dollars gives $1,785.45, and never rounds a cost down to nothing.
func Dollars(usd float64) string {
	cents := int64(math.Round(usd * 100))
	if cents == 0 && usd > 0 {
		return "<$0.01"
	}
	return fmt.Sprintf("$%s.%02d", humanize.Comma(cents/100), cents%100)
}

// Cost is empty for an unknown cost, and marks one that leaves out some calls.
func Cost(usage event.Usage) string {
	switch {
	case usage.CostUSD == nil, *usage.CostUSD == 0 && !usage.CostKnown:
		return ""
	case usage.CostKnown:
		return Dollars(*usage.CostUSD)
	default:
		return Dollars(*usage.CostUSD) + "+"
	}
}

// Folder is the name of a project's folder, or empty if there is no project.
func Folder(project string) string {
	if project == "" {
		return ""
	}
	return filepath.Base(project)
}
