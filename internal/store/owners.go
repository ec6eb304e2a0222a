package store

import (
	"context"
	"time"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// Holding is what one combination of ids holds.
type Holding struct {
	memory.Owner
	Memories             int // may be 0 while events or a ledger remain
	CreatedAt, UpdatedAt time.Time
}

// Owners returns the tenant's distinct owners that have all of hint's ids, by partition.
func (s *Store) Owners(ctx context.Context, tenant string, hint memory.Owner) (owners []memory.Owner, err error) {
	err = s.peek(ctx, tenant, func(tx *Tx) error {
		holdings, err := tx.Holdings(hint)
		for _, h := range holdings {
			owners = append(owners, h.Owner)
		}
		return err
	})
	return owners, err
}

// Holdings is [Store.Owners] with counts and dates. An id of [memory.Any] is no hint.
func (tx *Tx) Holdings(hint memory.Owner) ([]Holding, error) {
	where, args := ownerCondition(tx.tenant, hint)
	return tx.holdings(where, args...)
}

// Holdings returns the partition's owners.
func (p *Partition) Holdings() ([]Holding, error) {
	return p.tx.holdings(`o.tenant = ? AND o.part = ?`, p.tx.tenant, p.name)
}

func (tx *Tx) holdings(where string, args ...any) (holdings []Holding, err error) {
	var h Holding
	var created, updated int64
	err = tx.query(`SELECT user_id, agent_id, app_id, run_id, memories, created_at, updated_at FROM owners o WHERE `+where+` ORDER BY part || '', owner`, args...).each(func() error {
		h.CreatedAt, h.UpdatedAt = record.Time(created), record.Time(updated)
		holdings = append(holdings, h)
		return nil
	}, &h.User, &h.Agent, &h.App, &h.Run, &h.Memories, &created, &updated)
	return holdings, err
}

// ownerCondition selects the rows of "owners o" that have all of hint's ids.
func ownerCondition(tenant string, hint memory.Owner) (where string, args []any) {
	where, args = `o.tenant = ?`, []any{tenant}
	if hint.User != "" && hint.User != memory.Any {
		where, args = where+` AND o.part = ?`, append(args, record.Partition(hint))
	}
	for _, id := range [][2]string{{"o.agent_id", hint.Agent}, {"o.app_id", hint.App}, {"o.run_id", hint.Run}} {
		if id[1] != "" && id[1] != memory.Any {
			// The second test lets the planner use the partial index.
			where, args = where+` AND `+id[0]+` = ? AND `+id[0]+` <> ''`, append(args, id[1])
		}
	}
	return where, args
}

// scopeCondition selects the rows of "owners o" that the scope holds, as [memory.Scope.Holds] does.
func scopeCondition(scope memory.Scope) (where string, args []any) {
	hint := scope.Owner()
	if scope.WithGlobal && scope.User != "" && scope.App != "" {
		hint.App = ""
	}
	where, args = ownerCondition(scope.TenantName(), hint)
	if hint.App != scope.App && scope.App != memory.Any {
		where, args = where+` AND o.app_id IN ('', ?)`, append(args, scope.App)
	}
	if hint.User == "" && hint != (memory.Owner{}) {
		where += ` AND o.user_id = ''`
	}
	for _, id := range [][2]string{{"o.user_id", hint.User}, {"o.agent_id", hint.Agent}, {"o.app_id", hint.App}, {"o.run_id", hint.Run}} {
		if id[1] == memory.Any {
			where += ` AND ` + id[0] + ` <> ''`
		}
	}
	return where, args
}
