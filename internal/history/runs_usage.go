package history

import (
	"context"
	"database/sql"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/price"
)

// RunSpend sums a scope's model calls at amp's prices, and returns how many have none.
// In the same reading it visits each call of a trace that says something of its own cost.
func (s *Store) RunSpend(ctx context.Context, scope Scope, stating func(attrs event.Attributes, costUSD *float64)) (spend Spend, unpriced int64, err error) {
	err = transact(ctx, s.reader, func(tx *sql.Tx) error {
		var total sums
		where := scope.onSessions()
		err := eachRow(ctx, tx, "SELECT "+sumColumns+" FROM sessions s CROSS JOIN rollups u WHERE u.session = s.id AND "+where.sql()+" HAVING count(*) > 0",
			where.args, func(rows *sql.Rows) error { return rows.Scan(total.targets()...) })
		if err != nil {
			return err
		}
		spend, unpriced = total.spend(), total.requests-total.priced
		where = scope.onRecords(`s.agent = ? AND r.kind = 'model_call' AND r.body LIKE '%llm.cost%'`, event.Traced)
		return eachRow(ctx, tx, "SELECT coalesce(r.body -> 'span' -> 'attrs', '{}'), r.cost FROM "+bySession+" WHERE "+where.sql(), where.args, func(rows *sql.Rows) error {
			var (
				text  []byte
				attrs event.Attributes
				cost  *price.Cost
				usd   *float64
			)
			if err := rows.Scan(&text, &cost); err != nil {
				return err
			}
			if cost != nil {
				usd = new(cost.USD())
			}
			err := decode(text, &attrs)
			stating(attrs, usd)
			return err
		})
	})
	return spend, unpriced, failed("sum runs", err)
}
