package provider

import (
	"cmp"
	"math"
	"net/http"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// accountLimit is the id of a ChatGPT account's own limit. Others are of single models.
const accountLimit = "codex"

// QuotaOf returns the use of a subscription's limits that a response's header
// states, or nil.
func QuotaOf(h http.Header) *event.Quota { return cmp.Or(anthropicQuota(h), openAIQuota(h)) }

func anthropicQuota(h http.Header) *event.Quota {
	var windows []event.QuotaWindow
	for _, window := range [...]struct {
		prefix  string
		minutes int64
	}{{"Anthropic-Ratelimit-Unified-5h-", 5 * 60}, {"Anthropic-Ratelimit-Unified-7d-", 7 * 24 * 60}} {
		if fraction, ok := number(h.Get(window.prefix + "Utilization")); ok {
			resets, _ := number(h.Get(window.prefix + "Reset"))
			// Rounded, since 0.14 times 100 is not 14 in binary.
			windows = append(windows, event.QuotaWindow{Minutes: window.minutes, UsedPercent: math.Round(fraction*1e6) / 1e4, ResetsAt: event.Millis(resets * 1000)})
		}
	}
	return quota(Anthropic, "", windows)
}

func openAIQuota(h http.Header) *event.Quota {
	var windows []event.QuotaWindow
	for _, prefix := range [...]string{"X-Codex-Primary-", "X-Codex-Secondary-"} {
		windows = addWindow(windows, h.Get(prefix+"Used-Percent"), h.Get(prefix+"Window-Minutes"), h.Get(prefix+"Reset-At"))
	}
	return quota(OpenAI, h.Get("X-Codex-Plan-Type"), windows)
}

// frameQuota reads a codex.rate_limits event.
func frameQuota(e gjson.Result) *event.Quota {
	if cmp.Or(e.Get("metered_limit_name").Str, e.Get("limit_name").Str, accountLimit) != accountLimit {
		return nil
	}
	var windows []event.QuotaWindow
	for _, path := range [...]string{"rate_limits.primary", "rate_limits.secondary"} {
		window := e.Get(path)
		windows = addWindow(windows, window.Get("used_percent").Raw, window.Get("window_minutes").Raw, window.Get("reset_at").Raw)
	}
	return quota(OpenAI, e.Get("plan_type").Str, windows)
}

// errorQuota reads a WebSocket's error event, which holds the headers that the
// same failure has over HTTP.
func errorQuota(e gjson.Result) *event.Quota {
	h := http.Header{}
	for name, value := range e.Get("headers").ForEach {
		h.Set(name.Str, value.String())
	}
	return openAIQuota(h)
}

// addWindow leaves out a window that is all zero, as one that a plan lacks is.
func addWindow(windows []event.QuotaWindow, usedPercent, windowMinutes, resetAt string) []event.QuotaWindow {
	used, ok := number(usedPercent)
	minutes, _ := number(windowMinutes)
	resets, _ := number(resetAt)
	if !ok || used+minutes+resets == 0 {
		return windows
	}
	return append(windows, event.QuotaWindow{Minutes: int64(minutes), UsedPercent: used, ResetsAt: event.Millis(resets * 1000)})
}

func quota(n Name, plan string, windows []event.QuotaWindow) *event.Quota {
	if windows == nil {
		return nil
	}
	return &event.Quota{Provider: string(n), Plan: clip(plan, maxLabel), Windows: windows}
}

// number refuses what is negative, and what JSON could not carry on.
func number(text string) (float64, bool) {
	if text == "" {
		return 0, false
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil && n >= 0 && n <= maxCount {
		return n, true
	}
	return 0, false
}
