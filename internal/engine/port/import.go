package port

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/loci/loci/internal/engine/ingest"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/memory"
)

// A batch is embedded together, and then committed together.
const (
	batchRecords = 500
	batchBytes   = 4 << 20
)

// importer is one import. All that it carries from batch to batch is the report,
// so a file gives the same result whether it arrives in one call or in many.
type importer struct {
	*Engine
	scope      memory.Scope
	keepOwners bool
	tenant     store.Tenant
	report     memory.ImportReport
}

// Import implements [memory.Service].
func (e *Engine) Import(ctx context.Context, scope memory.Scope, records iter.Seq[memory.Portable], opts memory.ImportOptions) (memory.ImportReport, error) {
	scope.WithGlobal = false
	im := &importer{Engine: e, scope: scope, keepOwners: opts.KeepOwners}
	err := im.run(ctx, records)
	slices.SortFunc(im.report.Failures, func(a, b memory.ImportFailure) int { return a.Index - b.Index })
	return im.report, err
}

func (im *importer) run(ctx context.Context, records iter.Seq[memory.Portable]) (err error) {
	if !im.keepOwners {
		if err := im.scope.Owner().Validate(); err != nil {
			return err
		}
	}
	if im.tenant, err = im.Store.EnsureTenant(ctx, im.scope.TenantName()); err != nil {
		return err
	}
	var batch []*arrival
	ids, size := map[string]bool{}, 0
	for p := range records {
		if err := ctx.Err(); err != nil {
			return err
		}
		index := im.report.Total
		im.report.Total++
		a, err := im.admit(p)
		if err != nil {
			im.fail(index, err)
			continue
		}
		// A second version of a memory must find the first one stored.
		if len(batch) == batchRecords || size > batchBytes || ids[a.ID] {
			if err := im.commit(ctx, batch); err != nil {
				return err
			}
			batch, size = nil, 0
			clear(ids)
		}
		a.index, ids[a.ID] = index, true
		batch, size = append(batch, a), size+a.bytes
	}
	return im.commit(ctx, batch)
}

func (im *importer) fail(index int, err error) {
	im.report.Failures = append(im.report.Failures, memory.ImportFailure{Index: index, Error: err.Error()})
}

// errStale means that a memory went between a batch's plan and its commit.
var errStale = errors.New("the plan is stale")

// commit stores what is new in a batch, with no lock held while the model works,
// and then sees to the memories that were held already.
func (im *importer) commit(ctx context.Context, batch []*arrival) error {
	if len(batch) == 0 {
		return nil
	}
	var found *placement
	for {
		err := im.Store.Read(ctx, im.scope.TenantName(), func(tx *store.Tx) (err error) {
			found, err = im.place(tx, batch)
			return err
		})
		if err == nil && len(found.fresh) > 0 {
			found, err = im.add(ctx, batch, found.fresh)
		}
		if err == nil {
			break
		}
		if !errors.Is(err, errStale) {
			return err
		}
	}
	for _, a := range found.fresh {
		im.report.Imported++
		im.report.Masked += a.masked
	}
	for _, a := range found.homeless {
		im.fail(a.index, errors.New("the record cannot be stored under its id: remove the id to have it given a new one"))
	}
	for _, h := range found.held {
		if err := im.reconcile(ctx, found, h); err != nil {
			return err
		}
	}
	return nil
}

// add embeds the records that a snapshot lacked, and stores those that are still new.
func (im *importer) add(ctx context.Context, batch, fresh []*arrival) (found *placement, err error) {
	var drafts []*record.Record
	for _, a := range fresh {
		if a.draft == nil {
			a.draft = &record.Record{Memory: a.Memory}
			drafts = append(drafts, a.draft)
		}
	}
	if err := im.Models.Prepare(ctx, drafts); err != nil {
		return nil, err
	}
	var advice []string
	err = im.Store.Write(ctx, im.scope.TenantName(), func(tx *store.Tx) error {
		partitions := map[string]*store.Partition{}
		for _, a := range fresh {
			partitions[a.part] = nil
		}
		names := slices.Sorted(maps.Keys(partitions))
		for _, name := range names {
			if partitions[name], err = tx.Partition(name); err != nil {
				return err
			}
		}
		if found, err = im.place(tx, batch); err != nil {
			return err
		}
		shares := map[string][]*arrival{}
		for _, a := range found.fresh {
			if a.draft == nil || partitions[a.part] == nil {
				return errStale
			}
			shares[a.part] = append(shares[a.part], a)
		}
		for _, name := range names {
			if err := im.put(partitions[name], found, shares[name]); err != nil {
				return err
			}
		}
		advice, err = im.Models.Advise(tx, drafts)
		return err
	})
	if err == nil {
		im.report.Notices = append(im.report.Notices, advice...)
	}
	return found, err
}

// put stores new records of one partition.
func (im *importer) put(p *store.Partition, found *placement, share []*arrival) error {
	stored, records := make([]memory.Portable, len(share)), make([]*record.Record, len(share))
	for i, a := range share {
		stored[i] = found.translate(a)
		records[i] = &record.Record{Memory: stored[i].Memory, Keys: a.draft.Keys, Generation: a.draft.Generation}
		found.records[records[i].ID] = records[i]
	}
	if err := p.Put(records...); err != nil {
		return err
	}
	ledgers := map[memory.Owner][]store.LedgerEntry{}
	for i, r := range records {
		if err := errors.Join(p.PutSteps(r, stored[i].Steps), p.PutHistory(r, stored[i].History)); err != nil {
			return err
		}
		if r.Type != memory.Episodic {
			continue
		}
		entry := store.LedgerEntry{Seq: r.Seq, Hash: ingest.TurnHash(im.tenant, r), SaidAt: record.Micros(r.CreatedAt), OwnTime: stored[i].OwnTime}
		earlier := ledgers[r.Owner]
		if answered := found.records[stored[i].Follows]; answered != nil && answered.Owner == r.Owner && answered.Seq < r.Seq {
			entry.Follows = answered.Seq
		} else if len(earlier) > 0 {
			entry.Follows = earlier[len(earlier)-1].Seq
		} else if last, _, err := p.Ledger(r.Owner, nil); err != nil {
			return err
		} else {
			entry.Follows = last.Seq
		}
		ledgers[r.Owner] = append(earlier, entry)
	}
	for owner, entries := range ledgers {
		if err := p.AppendLedger(owner, entries); err != nil {
			return err
		}
	}
	return nil
}
