package budget

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	scopeSession = "session"
	scopeProject = "project"
	scopeDay     = "day"

	unitUSD    = "usd"
	unitTokens = "tokens"
)

// A check holds one account against its limits.
type check struct {
	period  period
	account *account
	limit   amount
}

// A gauge is a check in one unit. perUnit is how many of used make one of unit.
type gauge struct {
	unit                 string
	used, limit, perUnit float64
}

func (c check) gauges() [2]gauge {
	used := c.account.earlier.plus(c.account.live)
	return [2]gauge{
		{unitUSD, used.nanos, c.limit.nanos, nanosPerUSD},
		{unitTokens, used.tokens, c.limit.tokens, 1},
	}
}

func (c check) levels(who *session, warnAt float64, halts bool) []event.Budget {
	gauges := c.gauges()
	for _, g := range gauges {
		if g.limit <= 0 || g.used < g.limit {
			continue
		}
		// Once a limit is reached, it is too late to warn of either.
		c.account.warned = [2]bool{true, true}
		if halted, told := who.exceeded[c.period]; halted || told && !halts {
			return nil
		}
		who.exceeded[c.period] = halts
		b := c.budget(event.BudgetExceeded, g, fmt.Sprintf("%s is used up: %s", c.title(), g.reading()))
		b.Halted = halts
		return []event.Budget{b}
	}
	var warnings []event.Budget
	for i, g := range gauges {
		if g.limit > 0 && g.used >= math.Round(g.limit*warnAt) && !c.account.warned[i] {
			c.account.warned[i] = true
			warnings = append(warnings, c.budget(event.BudgetWarning, g,
				fmt.Sprintf("%s is %d%% used: %s", c.title(), int(100*g.used/g.limit), g.reading())))
		}
	}
	return warnings
}

func (c check) unpriced(who *session, model string) []event.Budget {
	if c.limit.nanos <= 0 || who.unpriced[model] || len(who.unpriced) >= maxUnpriced {
		return nil
	}
	who.unpriced[model] = true
	b := c.budget(event.BudgetUnpriced, c.gauges()[0], fmt.Sprintf(
		"Budgets in dollars cannot count %s, which has no price: run `amp prices update`, or set a budget in tokens",
		cmp.Or(oneLine(model), "an unnamed model")))
	b.Model = model
	return []event.Budget{b}
}

func (c check) budget(level event.BudgetLevel, g gauge, summary string) event.Budget {
	return event.Budget{
		Level: level, Scope: c.period.scope, Unit: g.unit,
		Limit: g.limit / g.perUnit, Used: g.used / g.perUnit, Summary: summary,
	}
}

func (c check) title() string {
	switch c.period.scope {
	case scopeSession:
		return "The session's budget"
	case scopeProject:
		return "The day's budget for " + oneLine(c.period.project)
	default:
		return "The day's budget"
	}
}

func (g gauge) reading() string {
	if g.unit == unitTokens {
		return grouped(g.used) + " of " + grouped(g.limit) + " tokens"
	}
	return dollars(g.used) + " of " + dollars(g.limit)
}

// dollars shows cents, and parts of a cent in sums under a dollar.
func dollars(nanos float64) string {
	if nanos >= nanosPerUSD {
		return fmt.Sprintf("$%.2f", nanos/nanosPerUSD)
	}
	text := fmt.Sprintf("$%.6f", nanos/nanosPerUSD)
	const cents = len("$0.00")
	return text[:cents] + strings.TrimRight(text[cents:], "0")
}

func grouped(n float64) string {
	text := strconv.FormatFloat(n, 'f', 0, 64)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }
