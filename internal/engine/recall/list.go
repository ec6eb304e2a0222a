package recall

import (
	"cmp"
	"context"
	"slices"

	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// List returns one page of memories, newest first, in a stable order.
func (e *Engine) List(ctx context.Context, scope memory.Scope, req memory.ListRequest) (memory.Page, error) {
	offset, size, err := req.Bounds()
	if err != nil {
		return memory.Page{}, err
	}
	view := record.ViewAt(record.Now())
	view.LatestOnly, view.ShowExpired = req.LatestOnly, req.ShowExpired
	r, err := e.reach(ctx, scope, req.Filter, e.Zone, view)
	if err != nil {
		return memory.Page{}, err
	}
	r.criteria.View.HideExtracted = !r.filter.NamesType()

	page := memory.Page{Memories: []memory.Memory{}}
	if len(r.partitions) == 1 {
		err = e.pageOfOne(ctx, r, offset, size, &page)
	} else {
		err = e.pageOfMany(ctx, r, offset, size, &page)
	}
	if err == nil {
		page.Notices, err = e.notices(ctx, r.tenant, r.filter)
	}
	if err != nil {
		return memory.Page{}, err
	}
	return page, nil
}

func (e *Engine) pageOfOne(ctx context.Context, r *reach, offset, size int, page *memory.Page) error {
	return e.visit(ctx, r, r.partitions[0], func(_ *index.Partition, s *index.Selection) error {
		page.Count = s.Len()
		for place := range s.NewestFirst() {
			if offset--; offset >= 0 {
				continue
			}
			found, err := s.Record(place)
			if err != nil {
				return err
			}
			if page.Memories = append(page.Memories, found.Memory); len(page.Memories) == size {
				break
			}
		}
		return nil
	})
}

// pageOfMany merges the partitions' keys, and then reads only the page's memories.
func (e *Engine) pageOfMany(ctx context.Context, r *reach, offset, size int, page *memory.Page) error {
	type listed struct {
		index.Key
		partition int
	}
	end := offset + size
	var newest []listed
	trim := func() {
		slices.SortFunc(newest, func(a, b listed) int {
			return cmp.Or(cmp.Compare(b.At, a.At), cmp.Compare(a.partition, b.partition), cmp.Compare(b.Seq, a.Seq))
		})
		newest = newest[:min(len(newest), end)]
	}
	for i, part := range r.partitions {
		err := e.visit(ctx, r, part, func(_ *index.Partition, s *index.Selection) error {
			page.Count += s.Len()
			full := len(newest) + end
			for place := range s.NewestFirst() {
				if newest = append(newest, listed{s.Key(place), i}); len(newest) == full {
					break
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		if len(newest) > 2*end {
			trim()
		}
	}
	trim()
	newest = newest[min(offset, len(newest)):]

	seqs := map[int][]int64{}
	for _, l := range newest {
		seqs[l.partition] = append(seqs[l.partition], l.Seq)
	}
	blobs := map[int][][]byte{}
	for partition, wanted := range seqs {
		var err error
		if blobs[partition], err = e.blobs(ctx, r, r.partitions[partition], wanted); err != nil {
			return err
		}
	}
	for _, l := range newest {
		blob := blobs[l.partition][0]
		if blobs[l.partition] = blobs[l.partition][1:]; blob == nil {
			continue
		}
		found, err := record.Unpack(blob)
		if err != nil {
			return err
		}
		page.Memories = append(page.Memories, found.Memory)
	}
	return nil
}

// blobs copies records out of a partition. One that has gone, or no longer passes the filter, is nil.
func (e *Engine) blobs(ctx context.Context, r *reach, part string, seqs []int64) ([][]byte, error) {
	blobs := make([][]byte, len(seqs))
	return blobs, e.Index.Read(ctx, r.tenant, part, func(p *index.Partition) error {
		for i, seq := range seqs {
			blobs[i] = p.Blob(seq, r.criteria)
		}
		return nil
	})
}
