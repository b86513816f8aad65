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
	// By is day (the default), week, month, model, agent, project, branch, host or session.
	By string
	// Split, if set, divides each row into parts. It takes the same values.
	Split string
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
	// Parts add up to the row, and are in the same kind of order as rows.
	Parts []UsageRow `json:"parts,omitempty"`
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
	case "host":
		return grouping{column: hostNameSQL}, nil
	case "session":
		return grouping{column: hostAndIDSQL}, nil
	}
	return grouping{}, fmt.Errorf("%w: usage is by day, week, month, model, agent, project, branch, host or session, not %q", ErrBadQuery, by)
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
	split := grouping{column: noColumn}
	if q.Split != "" {
		if split, err = groupingBy(q.Split); err != nil {
			return UsageReport{}, err
		}
	}
	var (
		total  sums
		groups = map[string]sums{}
		parts  = map[string]map[string]sums{}
		zone   = cmp.Or(q.Zone, time.Local)
		report = UsageReport{Totals: UsageTotals{UnpricedModels: []string{}}}
	)
	err = transact(ctx, s.reader, func(tx *sql.Tx) error {
		source, err := rollupsWithin(ctx, tx, q.Filter)
		if err != nil {
			return err
		}
		err = source.sumPairs(ctx, tx, g.column, split.column, func(value, splitValue string, part sums) {
			k := g.key(value, zone)
			groups[k], total = groups[k].plus(part, 1), total.plus(part, 1)
			if q.Split == "" {
				return
			}
			if parts[k] == nil {
				parts[k] = map[string]sums{}
			}
			within := split.key(splitValue, zone)
			parts[k][within] = parts[k][within].plus(part, 1)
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
	report.Rows = g.rows(groups)
	for i, row := range report.Rows {
		if q.Split != "" {
			report.Rows[i].Parts = split.rows(parts[row.Key])
		}
		if q.Split == "session" {
			nameSessions(report.Rows[i].Parts)
		}
	}
	if q.By == "session" {
		nameSessions(report.Rows)
	}
	return report, nil
}

// rows puts groups in order of time, or else the costliest first.
func (g grouping) rows(groups map[string]sums) []UsageRow {
	keys := slices.Sorted(maps.Keys(groups))
	if g.period == nil {
		slices.SortStableFunc(keys, func(a, b string) int {
			return cmp.Or(cmp.Compare(groups[b].cost, groups[a].cost), cmp.Compare(groups[b].tokens.Total(), groups[a].tokens.Total()))
		})
	}
	rows := make([]UsageRow, len(keys))
	for i, k := range keys {
		rows[i] = UsageRow{Key: k, Spend: groups[k].spend()}
	}
	return rows
}
