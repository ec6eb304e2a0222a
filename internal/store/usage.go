package store

import (
	"math/rand/v2"
	"time"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// ReportDays is how many days of owners' usage and extractions are kept.
const ReportDays = 31

const spendingShards = 16

// ReportStart returns the first moment of the oldest day that is kept.
func ReportStart() time.Time { return record.Now().Truncate(24*time.Hour).AddDate(0, 0, 1-ReportDays) }

// AddUsage counts model calls for the tenant, and for their owner unless that has been erased.
func (tx *Tx) AddUsage(u memory.Usage) error {
	if u.Owner != (memory.Owner{}) {
		p, err := tx.Partition(record.Partition(u.Owner))
		if err != nil {
			return err
		}
		owner := record.OwnerKey(u.Owner)
		if _, err := tx.exec(`INSERT INTO usage (tenant, part, owner, day, purpose, calls, input, cached, output, cost)
			SELECT tenant, part, owner, ?, ?, ?, ?, ?, ?, ? FROM owners WHERE tenant = ? AND part = ? AND owner = ?
			ON CONFLICT (tenant, part, owner, day, purpose) DO UPDATE SET calls = usage.calls + excluded.calls, input = usage.input + excluded.input,
				cached = usage.cached + excluded.cached, output = usage.output + excluded.output, cost = usage.cost + excluded.cost`,
			u.Day, u.Purpose, u.Calls, u.InputTokens, u.CachedTokens, u.OutputTokens, u.Cost, tx.tenant, p.name, owner); err != nil {
			return err
		}
		if _, err := tx.exec(`DELETE FROM usage WHERE tenant = ? AND part = ? AND owner = ? AND day < ?`,
			tx.tenant, p.name, owner, ReportStart().Format(time.DateOnly)); err != nil {
			return err
		}
	}
	_, err := tx.exec(`INSERT INTO spending (tenant, day, purpose, shard, calls, input, cached, output, cost)
		SELECT tenant, ?, ?, ?, ?, ?, ?, ?, ? FROM tenants WHERE tenant = ?
		ON CONFLICT (tenant, day, purpose, shard) DO UPDATE SET calls = spending.calls + excluded.calls, input = spending.input + excluded.input,
			cached = spending.cached + excluded.cached, output = spending.output + excluded.output, cost = spending.cost + excluded.cost`,
		u.Day, u.Purpose, rand.IntN(spendingShards), u.Calls, u.InputTokens, u.CachedTokens, u.OutputTokens, u.Cost, tx.tenant)
	return err
}

const (
	usageSums      = `CAST(SUM(calls) AS BIGINT), CAST(SUM(input) AS BIGINT), CAST(SUM(cached) AS BIGINT), CAST(SUM(output) AS BIGINT), SUM(cost)`
	usageAndOwners = ` FROM owners o JOIN usage u ON u.tenant = o.tenant AND u.part = o.part AND u.owner = o.owner WHERE `
)

// UsageTotals returns what a scope used from a day on, by day and purpose.
// The totals of a whole tenant include owners that have been erased.
func (tx *Tx) UsageTotals(scope memory.Scope, since string) ([]memory.Usage, error) {
	from, args := ` FROM spending WHERE tenant = ?`, []any{tx.tenant}
	if scope.Owner() != (memory.Owner{}) {
		from, args = scopeCondition(scope)
		from = usageAndOwners + from
	}
	return usageRows(tx.query(`SELECT day, purpose, '', '', '', '', `+usageSums+from+` AND day >= ? GROUP BY day, purpose ORDER BY day, purpose`, append(args, since)...))
}

// TopUsage returns the largest rows of a scope's usage from a day on, by day, purpose and owner.
func (tx *Tx) TopUsage(scope memory.Scope, since string, limit int) ([]memory.Usage, error) {
	where, args := scopeCondition(scope)
	return usageRows(tx.query(`SELECT day, purpose, user_id, agent_id, app_id, run_id, calls, input, cached, output, cost`+usageAndOwners+where+
		` AND day >= ? ORDER BY input + output DESC, day, purpose, o.owner LIMIT ?`, append(args, since, limit)...))
}

func usageRows(q query) (rows []memory.Usage, err error) {
	var u memory.Usage
	err = q.each(func() error { rows = append(rows, u); return nil },
		&u.Day, &u.Purpose, &u.User, &u.Agent, &u.App, &u.Run, &u.Calls, &u.InputTokens, &u.CachedTokens, &u.OutputTokens, &u.Cost)
	return rows, err
}

// Extraction is how one reply of the model was used, or that a job failed.
type Extraction struct {
	memory.Owner
	At      time.Time
	Outcome memory.Outcome
	Adds    int // that it finished
	Facts   int // new or repeated
	Dropped int
}

// LogExtraction notes an extraction that ends now.
func (p *Partition) LogExtraction(e Extraction) error {
	owner, err := p.Own(e.Owner)
	if err != nil {
		return err
	}
	var last int64
	if _, err := p.tx.query(`SELECT at FROM extractions WHERE tenant = ? AND part = ? AND owner = ? ORDER BY at DESC LIMIT 1`, p.tx.tenant, p.name, owner).one(&last); err != nil {
		return err
	}
	if _, err := p.tx.exec(`INSERT INTO extractions (tenant, part, owner, at, outcome, adds, facts, dropped) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		p.tx.tenant, p.name, owner, max(record.Micros(record.Now()), last+1), e.Outcome, e.Adds, e.Facts, e.Dropped); err != nil {
		return err
	}
	_, err = p.tx.exec(`DELETE FROM extractions WHERE tenant = ? AND part = ? AND owner = ? AND at < ?`, p.tx.tenant, p.name, owner, record.Micros(ReportStart()))
	return err
}

// EachExtraction calls fn, which must not use the transaction, for each extraction in scope since [ReportStart], oldest first.
func (tx *Tx) EachExtraction(scope memory.Scope, fn func(Extraction)) error {
	where, args := scopeCondition(scope)
	var e Extraction
	var at int64
	return tx.query(`SELECT user_id, agent_id, app_id, run_id, at, outcome, adds, facts, dropped
		FROM owners o JOIN extractions x ON x.tenant = o.tenant AND x.part = o.part AND x.owner = o.owner WHERE `+where+` AND at >= ? ORDER BY at`,
		append(args, record.Micros(ReportStart()))...).each(func() error {
		e.At = record.Time(at)
		fn(e)
		return nil
	}, &e.User, &e.Agent, &e.App, &e.Run, &at, &e.Outcome, &e.Adds, &e.Facts, &e.Dropped)
}
