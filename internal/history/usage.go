package history

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"
)

// ErrBadQuery marks an error that is the fault of what was asked.
var ErrBadQuery = errors.New("bad query")

// A UsageQuery asks for tokens and cost.
type UsageQuery struct {
	Filter
	// By is day (the default), week, month, model, agent, project, branch or session.
	By string
	// Zone is where days begin and end. The default is the local one.
	Zone *time.Location
}

// A UsageReport has a row for each key with a model call: in order of time,
// or else the costliest first.
type UsageReport struct {
	Totals UsageTotals `json:"totals"`
	Rows   []UsageRow  `json:"rows"`
}

// UsageTotals is the sum of a report's rows.
type UsageTotals struct {
	Spend
	// UnpricedModels are those whose tokens the cost leaves out.
	UnpricedModels []string `json:"unpricedModels"`
}

// A UsageRow's Key is such as 2026-03-09, 2026-W11 or 2026-03, or a name.
// It is "unknown" for calls that lack what the report is by.
type UsageRow struct {
	Key string `json:"key"`
	Spend
}

const unknownKey = "unknown"

// A grouping is an expression over rollups u and sessions s and, if that is a
// time, how to name its period.
type grouping struct {
	column string
	period func(time.Time) string
}

func groupingBy(by string) (grouping, error) {
	switch by {
	case "day", "":
		return grouping{"u.quarter", func(t time.Time) string { return t.Format(time.DateOnly) }}, nil
	case "week":
		return grouping{"u.quarter", func(t time.Time) string {
			year, week := t.ISOWeek()
			return fmt.Sprintf("%d-W%02d", year, week)
		}}, nil
	case "month":
		return grouping{"u.quarter", func(t time.Time) string { return t.Format("2006-01") }}, nil
	case "model":
		return grouping{column: "u.model"}, nil
	case "agent", "project":
		return grouping{column: "s." + by}, nil
	case "branch":
		return grouping{column: rollupBranch}, nil
	case "session":
		return grouping{column: "s.name"}, nil
	}
	return grouping{}, fmt.Errorf("%w: usage is by day, week, month, model, agent, project, branch or session, not %q", ErrBadQuery, by)
}

func (g grouping) key(value string, zone *time.Location) string {
	if g.period == nil {
		return cmp.Or(value, unknownKey)
	}
	quarter, _ := strconv.ParseInt(value, 10, 64)
	if quarter == 0 {
		return unknownKey
	}
	return g.period(time.UnixMilli(quarter * quarterMillis).In(zone))
}

// Usage reports the model calls that began within the filter's times.
func (s *Store) Usage(ctx context.Context, q UsageQuery) (UsageReport, error) {
	g, err := groupingBy(q.By)
	if err != nil {
		return UsageReport{}, err
	}
	var (
		total  sums
		groups = map[string]sums{}
		report = UsageReport{Totals: UsageTotals{UnpricedModels: []string{}}, Rows: []UsageRow{}}
	)
	err = transact(ctx, s.reader, func(tx *sql.Tx) error {
		source, err := rollupsWithin(ctx, tx, q.Filter)
		if err != nil {
			return err
		}
		err = source.sum(ctx, tx, g.column, func(value string, part sums) {
			k := g.key(value, cmp.Or(q.Zone, time.Local))
			groups[k], total = groups[k].plus(part, 1), total.plus(part, 1)
		})
		if err != nil || total.priced == total.measured {
			return err
		}
		source.where.and("u.priced < u.measured")
		return source.sum(ctx, tx, "u.model", func(model string, _ sums) {
			report.Totals.UnpricedModels = append(report.Totals.UnpricedModels, cmp.Or(model, unknownKey))
		})
	})
	if err != nil {
		return UsageReport{}, failed("sum usage", err)
	}
	slices.Sort(report.Totals.UnpricedModels)
	report.Totals.UnpricedModels = slices.Compact(report.Totals.UnpricedModels)
	report.Totals.Spend = total.spend()
	keys := slices.Sorted(maps.Keys(groups))
	if g.period == nil {
		slices.SortStableFunc(keys, func(a, b string) int {
			return cmp.Or(cmp.Compare(groups[b].cost, groups[a].cost), cmp.Compare(groups[b].tokens.Total(), groups[a].tokens.Total()))
		})
	}
	for _, k := range keys {
		report.Rows = append(report.Rows, UsageRow{k, groups[k].spend()})
	}
	return report, nil
}
