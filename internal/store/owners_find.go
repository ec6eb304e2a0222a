package store

import (
	"context"

	"github.com/loci/loci/memory"
)

// FindOwners yields the owners that hold memories and have all of hint's ids, in no order, until
// yield returns false: those with a user or those without. yield must not use the store.
func (s *Store) FindOwners(ctx context.Context, tenant string, hint memory.Owner, withUser bool, yield func(memory.Owner) bool) error {
	where, args := ownerCondition(tenant, hint)
	// Users' partitions sort last, so either half is one range of an index.
	if withUser {
		where += ` AND o.part >= 'u'`
	} else {
		where += ` AND o.part < 'u'`
	}
	return s.peek(ctx, tenant, func(tx *Tx) error {
		var o memory.Owner
		return tx.query(`SELECT user_id, agent_id, app_id, run_id FROM owners o WHERE `+where+` AND o.memories > 0`, args...).each(func() error {
			if !yield(o) {
				return errEnough
			}
			return nil
		}, &o.User, &o.Agent, &o.App, &o.Run)
	})
}
