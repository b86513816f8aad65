package track

import (
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

const (
	// maxUnpriced is how many calls of an instance wait for a price. Later
	// ones stay unpriced in its live totals.
	maxUnpriced = 10_000
	// burnMinutes is the span over which the burn rate is taken.
	burnMinutes = 10
)

// A Pricer gives the cost of a call at its time, if it can.
type Pricer func(call event.ModelCall, at time.Time) (price.Cost, bool)

// spend is a sum of model calls, or a difference of two sums.
type spend struct {
	tokens event.Tokens
	cost   price.Cost
	// priced is how many of the requests are in cost, and unmeasured how many had no usage.
	requests, priced, unmeasured int64
}

func (s spend) plus(t spend) spend {
	return spend{s.tokens.Plus(t.tokens), s.cost + t.cost, s.requests + t.requests, s.priced + t.priced, s.unmeasured + t.unmeasured}
}

func (s spend) minus(t spend) spend {
	return spend{s.tokens.Minus(t.tokens), s.cost - t.cost, s.requests - t.requests, s.priced - t.priced, s.unmeasured - t.unmeasured}
}

func (s spend) usage() event.Usage {
	usage := s.tokens.Usage()
	usage.CostKnown = s.priced == s.requests
	if s.priced > 0 {
		usage.CostUSD = new(s.cost.USD())
	}
	return usage
}

// An unpricedCall is in an instance's totals without its cost.
type unpricedCall struct {
	call    *event.ModelCall
	at      time.Time
	session string
	// replaced marks a sighting that was taken out of the totals again.
	replaced, borrowed bool
}

// spendOf weighs one sighting of a model call, and keeps it if it has no price yet.
func (in *instance) spendOf(r event.Record, replaced, borrowed bool) spend {
	if r.Call.Tokens == nil {
		return spend{requests: 1, unmeasured: 1}
	}
	weight := spend{requests: 1, tokens: *r.Call.Tokens}
	if cost, ok := in.tracker.Price(*r.Call, r.Start); ok {
		weight.cost, weight.priced = cost, 1
	} else if len(in.unpriced) < maxUnpriced {
		in.unpriced = append(in.unpriced, unpricedCall{call: r.Call, at: r.Start, session: r.Session.ID, replaced: replaced, borrowed: borrowed})
	}
	return weight
}

// Reprice adds the cost of the calls that had no price and now have one. It
// publishes nothing.
func (t *Tracker) Reprice() {
	for _, in := range t.byID {
		var left []unpricedCall
		for _, u := range in.unpriced {
			if cost, ok := t.Price(*u.call, u.at); ok {
				in.addLateCost(u, spend{cost: cost, priced: 1})
			} else {
				left = append(left, u)
			}
		}
		in.unpriced = left
	}
}

func (in *instance) addLateCost(u unpricedCall, late spend) {
	if u.replaced {
		late = spend{}.minus(late)
	}
	in.totals.spend = in.totals.plus(late)
	if u.session == in.sessionID {
		in.talk.spend = in.talk.spend.plus(late)
	}
	if u.borrowed {
		in.borrowed.spend = in.borrowed.plus(late)
		return
	}
	in.burn.add(late, u.at)
	if in.turn.open && !u.at.Before(in.turn.startedAt) {
		in.turn.spend = in.turn.spend.plus(late)
	}
}

// burn is the spend of each of the last minutes.
type burn [burnMinutes]struct {
	minute int64
	spend
}

func minuteOf(t time.Time) int64 { return max(0, t.Unix()/60) }

func (b *burn) add(s spend, at time.Time) {
	minute := minuteOf(at)
	switch slot := &b[minute%burnMinutes]; {
	case minute == slot.minute:
		slot.spend = slot.plus(s)
	case minute > slot.minute:
		slot.minute, slot.spend = minute, s
	}
}

// rates is per minute for tokens and per hour for dollars. An instance younger
// than the span is measured over its life, and a minute at least.
func (b *burn) rates(born, now time.Time) (tokensPerMinute int64, usdPerHour *float64) {
	first := minuteOf(now) - burnMinutes + 1
	var recent spend
	for _, slot := range b {
		if slot.minute >= max(first, minuteOf(born)) {
			recent = recent.plus(slot.spend)
		}
	}
	span := max(time.Minute, min(now.Sub(born), now.Sub(time.Unix(first*60, 0))))
	if recent.priced == recent.requests {
		usdPerHour = new(recent.cost.USD() / span.Hours())
	}
	return int64(float64(recent.tokens.Total()) / span.Minutes()), usdPerHour
}
