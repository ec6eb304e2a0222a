package store

import (
	"context"
	"fmt"

	"github.com/loci/loci/internal/record"
)

// Integrity is the outcome of reading a whole store.
type Integrity struct {
	Memories int
	Damage   []string
	Risks    []string // in how the database is set up
}

// mostDamage is as much as a person will read.
const mostDamage = 10

var consistencyChecks = []string{
	`SELECT 'the count of memories in ' || part || ' is off' FROM owners o
		WHERE memories <> (SELECT COUNT(*) FROM memories m WHERE m.tenant = o.tenant AND m.part = o.part AND m.owner = o.owner)`,
	`SELECT 'a memory in ' || part || ' points to ' || target || ', which is gone' FROM links l
		WHERE NOT EXISTS (SELECT 1 FROM memories m WHERE m.tenant = l.tenant AND m.id = l.target)`,
}

// Check reads every memory and cross-checks the tables, on one snapshot.
func (s *Store) Check(ctx context.Context) (result Integrity, err error) {
	err = s.Read(ctx, AllTenants, func(tx *Tx) error {
		damage, risks := tx.conn.checks()
		for into, queries := range map[*[]string][]string{&result.Damage: append(damage, consistencyChecks...), &result.Risks: risks} {
			for _, sql := range queries {
				found, err := column[string](tx.query(sql+` LIMIT ?`, mostDamage))
				if err != nil {
					return err
				}
				*into = append(*into, found...)
			}
		}
		return tx.checkRecords(&result)
	})
	return result, err
}

func (tx *Tx) checkRecords(result *Integrity) error {
	var part, id string
	var seq, owner int64
	var blob borrowed
	return tx.query(`SELECT part, seq, id, owner, record FROM memories`).each(func() error {
		result.Memories++
		r, err := record.Unpack(blob)
		sound := err == nil && r.ID == id && r.Seq == seq && record.OwnerKey(r.Owner) == owner && record.Partition(r.Owner) == part
		if !sound && len(result.Damage) < mostDamage {
			result.Damage = append(result.Damage, fmt.Sprintf("memory %s in %s cannot be read", id, part))
		}
		return nil
	}, &part, &seq, &id, &owner, &blob)
}
