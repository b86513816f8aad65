package history

import (
	"database/sql"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

// quarterMillis is the span of a rollup. Every time zone's days begin on a quarter of an hour.
const quarterMillis = 15 * 60 * 1000

type rollupKey struct {
	quarter, session int64
	model, branch    string
}

// sums is the usage of some model calls.
type sums struct {
	// Of the requests, measured have known tokens and priced a known cost.
	requests, measured, priced int64
	tokens                     event.Tokens
	cost                       int64
}

// sumColumns are what sums.targets reads, summed over rollups u.
const sumColumns = `sum(u.requests), sum(u.measured), sum(u.priced), sum(u.input), sum(u.cache_read),
	sum(u.cache_write), sum(u.output), sum(u.reasoning), sum(u.cost)`

func (s *sums) targets() []any {
	t := &s.tokens
	return []any{&s.requests, &s.measured, &s.priced, &t.Input, &t.CacheRead, &t.CacheWrite, &t.Output, &t.Reasoning, &s.cost}
}

func sumsOf(call *event.ModelCall, cost sql.NullInt64) sums {
	s := sums{requests: 1, cost: cost.Int64}
	if call.Tokens != nil {
		s.measured, s.tokens = 1, *call.Tokens
	}
	if cost.Valid {
		s.priced = 1
	}
	return s
}

// plus adds other, or with a sign of -1 subtracts it.
func (s sums) plus(other sums, sign int64) sums {
	tokens := s.tokens.Plus(other.tokens)
	if sign < 0 {
		tokens = s.tokens.Minus(other.tokens)
	}
	return sums{s.requests + sign*other.requests, s.measured + sign*other.measured, s.priced + sign*other.priced, tokens, s.cost + sign*other.cost}
}

// Spend is a number of model calls, and what they used.
type Spend struct {
	Requests int64 `json:"requests"`
	// UnmeasuredRequests gave no usage, so the tokens leave them out.
	UnmeasuredRequests int64 `json:"unmeasuredRequests,omitempty"`
	event.Usage
}

func (s sums) spend() Spend {
	usage := s.tokens.Usage()
	usage.CostKnown = s.priced == s.requests
	if s.priced > 0 || s.requests == 0 {
		usage.CostUSD = new(price.Cost(s.cost).USD())
	}
	return Spend{Requests: s.requests, UnmeasuredRequests: s.requests - s.measured, Usage: usage}
}

const addToRollup = `INSERT INTO rollups AS u VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
	ON CONFLICT (quarter, session, model, branch) DO UPDATE SET
	requests = u.requests + excluded.requests, measured = u.measured + excluded.measured, priced = u.priced + excluded.priced,
	input = u.input + excluded.input, cache_read = u.cache_read + excluded.cache_read, cache_write = u.cache_write + excluded.cache_write,
	output = u.output + excluded.output, reasoning = u.reasoning + excluded.reasoning, cost = u.cost + excluded.cost`

func (t *transaction) saveRollups() error {
	for k, d := range t.rollups {
		if d == (sums{}) {
			continue
		}
		err := t.exec(addToRollup, k.quarter, k.session, k.model, k.branch, d.requests, d.measured, d.priced,
			d.tokens.Input, d.tokens.CacheRead, d.tokens.CacheWrite, d.tokens.Output, d.tokens.Reasoning, d.cost)
		if err == nil && d.requests < 0 {
			err = t.exec("DELETE FROM rollups WHERE quarter = ? AND session = ? AND requests = 0", k.quarter, k.session)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
