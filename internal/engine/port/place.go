package port

import (
	"maps"
	"slices"

	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// placement says where the records of a batch belong in the store as it is.
//
// A record keeps its id unless a memory outside the import's reach has it; then
// it takes an alias. A link is translated by the same rule, which needs only the
// id. So a link finds its record even if that comes later, or in another call,
// and never names a memory out of reach.
type placement struct {
	*importer
	records map[string]*record.Record // by id, those that the batch's ids and aliases name
	aliases map[[2]string]string      // by partition and id

	fresh    []*arrival
	held     []holding
	homeless []*arrival // both the id and the alias are taken
}

// holding is a record and the memory that it turned out to be.
type holding struct {
	*arrival
	stored *record.Record
}

func (im *importer) place(tx *store.Tx, batch []*arrival) (found *placement, err error) {
	found = &placement{importer: im, aliases: map[[2]string]string{}}
	wanted := map[string]bool{}
	for _, a := range batch {
		for _, id := range append(links(&a.Portable), &a.ID) {
			wanted[*id], wanted[found.alias(a.part, *id)] = true, true
		}
	}
	if found.records, err = tx.Lookup(memory.Scope{}, slices.Collect(maps.Keys(wanted))...); err != nil {
		return nil, err
	}
	for _, a := range batch {
		stored := found.records[found.resolve(a.part, a.ID)]
		if stored == nil && a.anonymous && a.undated && a.Type == memory.Semantic {
			if stored, err = twin(tx, a); err != nil {
				return nil, err
			}
		}
		switch {
		case stored == nil:
			found.fresh = append(found.fresh, a)
		case found.reaches(a.part, stored):
			found.held = append(found.held, holding{a, stored})
		default:
			found.homeless = append(found.homeless, a)
		}
	}
	return found, nil
}

// twin returns the note that would make an add of this record a duplicate, if there is one.
func twin(tx *store.Tx, a *arrival) (*record.Record, error) {
	p, err := tx.Partition(a.part)
	if err != nil {
		return nil, err
	}
	twins, err := p.Twins(a.Owner, a.Text, a.Metadata)
	if i := slices.IndexFunc(twins, func(r *record.Record) bool { return r.Current(a.StoredAt) }); i >= 0 {
		return twins[i], err
	}
	return nil, err
}

func (f *placement) reaches(part string, r *record.Record) bool {
	return record.Partition(r.Owner) == part && f.scope.Holds(r.Owner)
}

func (f *placement) alias(part, id string) string {
	key := [2]string{part, id}
	if f.aliases[key] == "" {
		f.aliases[key] = f.derive("copy", part, f.scope.Agent, f.scope.App, f.scope.Run, id)
	}
	return f.aliases[key]
}

// resolve returns the id in the store for an id in the file.
func (f *placement) resolve(part, id string) string {
	alias := f.alias(part, id)
	if taken := f.records[id]; f.records[alias] != nil || taken != nil && !f.reaches(part, taken) {
		return alias
	}
	return id
}

// translate returns a record with the store's ids in place of the file's.
func (f *placement) translate(a *arrival) memory.Portable {
	m := a.Portable
	m.SourceIDs, m.LinkedIDs, m.History = slices.Clone(m.SourceIDs), slices.Clone(m.LinkedIDs), slices.Clone(m.History)
	for _, id := range append(links(&m), &m.ID) {
		*id = f.resolve(a.part, *id)
	}
	return m
}
