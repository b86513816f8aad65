package display

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// State gives "waiting (permission)", with a question mark after a guess.
func State(state event.State, reason event.Reason, guessed bool) string {
	text := string(state)
	if guessed {
		text += "?"
	}
	if reason != "" {
		text += " (" + string(reason) + ")"
	}
	return text
}

// Standing is an instance's [State], or "stale (was thinking)" while its host is silent.
func Standing(i event.Instance) string {
	if i.Stale {
		return "stale (was " + string(i.State) + ")"
	}
	return State(i.State, i.Reason, i.Guessed)
}

// Since is when an instance came to its [Standing].
func Since(i event.Instance) time.Time {
	return cmp.Or(i.StaleSince, i.StateChangedAt, i.DiscoveredAt).Time()
}

// Remote says why a hub cannot act on a forwarded instance.
func Remote(i event.Instance) string {
	return "runs on " + i.Host + ", and only amp there can halt, steer or focus it"
}

// Halt gives "halted for a loop: ...".
func Halt(halt event.Halt) string {
	text := "halted for a " + halt.Cause
	switch halt.Cause {
	case "user":
		text = "halted by its user"
	case "":
		text = "halted"
	}
	return strings.TrimSuffix(text+": "+halt.Summary, ": ")
}

// Control says what action will do to an instance that stood as i does.
func Control(action event.Action, i event.Instance) string {
	switch wasHalted := i.Halt != nil; {
	case action == event.ActionHalt && wasHalted:
		return fmt.Sprintf("%s is already %s.", i.ID, Halt(*i.Halt))
	case action == event.ActionHalt:
		return fmt.Sprintf("%[1]s is halted: it is held at its next step, until `amp resume %[1]s` or `amp steer %[1]s TEXT`.", i.ID)
	case action == event.ActionSteer && wasHalted:
		return i.ID + " is released, and the hint goes with its next step."
	case action == event.ActionSteer:
		return "The hint goes with the next step of " + i.ID + "."
	case wasHalted:
		return i.ID + " is released."
	default:
		return i.ID + " was not halted."
	}
}

// Activity is why an instance is stale or halted, or else what it is at.
func Activity(i event.Instance) string {
	if i.Stale {
		return i.Host + " silent since " + Since(i).Format("Jan 2 15:04")
	}
	if i.Halt != nil {
		return Halt(*i.Halt)
	}
	return cmp.Or(i.Activity, i.Title)
}

// Urgency is higher the more an instance needs its user.
func Urgency(i event.Instance) int {
	switch {
	case i.Stale:
		return -1
	case i.State == event.Waiting && !i.Guessed:
		return 5
	case i.State == event.Waiting:
		return 4
	case i.Reason == event.ReasonFailed:
		return 3
	case i.State == event.Completed:
		return 2
	case IsWorking(i.State):
		return 1
	default:
		return 0
	}
}

// IsWorking is true while a turn runs and needs nothing of the user.
func IsWorking(state event.State) bool { return state == event.Thinking || state == event.Executing }

// Tokens never shows unknown usage as zero, and marks a count that is too low.
func Tokens(i event.Instance) string {
	switch stats := i.Stats; {
	case stats.UsageKnown || stats.RequestCount == 0:
		return Count(stats.TotalTokens)
	case stats.TotalTokens == 0:
		return ""
	default:
		return Count(stats.TotalTokens) + "+"
	}
}

// Burn gives "$3.60/h", and is empty for an unknown rate or none.
func Burn(i event.Instance) string {
	if rate := i.Stats.BurnUSDPerHour; rate != nil && *rate > 0 && !i.Stale {
		return Dollars(*rate) + "/h"
	}
	return ""
}

// Context is how full the context is, and empty if its size is unknown.
func Context(i event.Instance) string {
	switch {
	case i.Context == nil || i.Context.WindowTokens == 0:
		return ""
	case i.Context.Guessed:
		return fmt.Sprintf("%.0f%%?", i.Context.Percent)
	default:
		return fmt.Sprintf("%.0f%%", i.Context.Percent)
	}
}

// Via tells which of an instance's hooks and traffic reach amp.
func Via(i event.Instance) string {
	var ways []string
	if i.HookManaged {
		ways = append(ways, "hooks")
	}
	if i.Proxied {
		ways = append(ways, "proxy")
	}
	return strings.Join(ways, "+")
}
