package notify

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/redact"
)

const (
	maxName    = 80
	maxMessage = 400
)

// A notice is one notification, and the body of a JSON webhook. Its Title and
// Message are each one redacted line of printable characters.
type notice struct {
	Kind    string `json:"event"`
	Title   string `json:"title"`
	Message string `json:"message"`
	// Blocked is true if the agent cannot go on without its user.
	Blocked    bool          `json:"blocked"`
	InstanceID string        `json:"instanceId,omitempty"`
	SessionID  string        `json:"sessionId,omitempty"`
	AgentType  string        `json:"agentType,omitempty"`
	Project    string        `json:"project,omitempty"`
	Seq        uint64        `json:"seq"`
	Timestamp  event.Millis  `json:"timestamp"`
	Data       event.Payload `json:"data"`
}

// An occasion is an event, and what is known of its instance.
type occasion struct {
	event.Event
	instance event.Instance
}

func (o occasion) notice(kind, title, message string) notice {
	return notice{
		Kind: kind, Title: title, Message: oneLine(message, maxMessage),
		InstanceID: o.InstanceID, SessionID: o.SessionID, AgentType: o.instance.Type, Project: o.instance.ProjectPath,
		Seq: o.Seq, Timestamp: o.Timestamp, Data: o.Data,
	}
}

// says makes a title of what the instance is or has done.
func (o occasion) says(predicate string) string {
	return oneLine(cmp.Or(o.instance.DisplayName, o.InstanceID), maxName) + o.where() + " " + predicate
}

// where names the machine, unless it is this one.
func (o occasion) where() string {
	if o.instance.Host == "" {
		return ""
	}
	return " on " + oneLine(o.instance.Host, maxName)
}

func (o occasion) waiting(change event.StateChange) notice {
	title, message := "is waiting for you", "It needs your permission"
	if change.Reason == event.ReasonQuestion {
		message = "It has a question"
	}
	if change.Guessed {
		title, message = "may be waiting for you", "This is a guess. "+message
	}
	if change.Activity != "" {
		message += ": " + change.Activity
	}
	n := o.notice(kindWaiting, o.says(title), message)
	n.Blocked = true
	return n
}

func (o occasion) completed(completion event.Completion) notice {
	message := "Done"
	if took := (time.Duration(completion.DurationMs) * time.Millisecond).Round(time.Second); took > 0 {
		message += " in " + took.String()
	}
	if o.instance.Title != "" {
		message += ": " + o.instance.Title
	}
	return o.notice(kindCompleted, o.says("has finished"), message)
}

// guarded tells of a loop or a budget.
func (o occasion) guarded(kind, predicate, summary string, halted bool) notice {
	n := o.notice(kind, o.says(predicate), cmp.Or(summary, "It "+predicate))
	if halted {
		n.Title, n.Blocked = n.Title+" and was halted", true
		command := "amp resume"
		if o.instance.Host == "" { // Another machine knows it by another id.
			command += " " + oneLine(o.InstanceID, maxName)
		}
		n.Message += " (to release it" + o.where() + ": " + command + ")"
	}
	return n
}

func budgetPredicate(level event.BudgetLevel) string {
	switch level {
	case event.BudgetWarning:
		return "is near a budget"
	case event.BudgetUnpriced:
		return "uses a model with no price"
	default:
		return "is over a budget"
	}
}

func (o occasion) quota(provider string, window event.QuotaWindow) notice {
	title := fmt.Sprintf("%s quota is at %.0f%%", oneLine(provider, maxName), window.UsedPercent)
	message := fmt.Sprintf("%.0f%% of the %s is used", window.UsedPercent, windowName(window.Minutes))
	if window.ResetsAt != 0 {
		message += ". It resets " + window.ResetsAt.Time().Format("Mon 2 Jan at 15:04 MST")
	}
	return o.notice(kindQuota, title, message)
}

func windowName(minutes int64) string {
	const hour, day = 60, 24 * 60
	switch {
	case minutes <= 0:
		return "limit"
	case minutes%day == 0:
		return fmt.Sprintf("%d-day limit", minutes/day)
	case minutes%hour == 0:
		return fmt.Sprintf("%d-hour limit", minutes/hour)
	default:
		return fmt.Sprintf("%d-minute limit", minutes)
	}
}

func oneLine(text string, runes int) string {
	words := strings.FieldsFunc(redact.Preview(text, runes), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return strings.ToValidUTF8(strings.Join(words, " "), "\uFFFD")
}
