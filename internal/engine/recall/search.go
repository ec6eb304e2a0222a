package recall

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/loci/loci/internal/encoder"
	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/rank"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// Cut-offs for [memory.Hit.Score].
const (
	// SpeakScore is what the best hit must reach for it to be offered unasked, as by a hook.
	SpeakScore = rank.SpeakScore
	// NoiseScore is the score below which a further hit is not worth its place in a prompt.
	NoiseScore = rank.NoiseScore
)

// Search returns the memories that best answer a query, best first.
func (e *Engine) Search(ctx context.Context, scope memory.Scope, req memory.SearchRequest) (memory.Results, error) {
	if strings.TrimSpace(req.Query) == "" {
		return memory.Results{}, memory.Invalidf("the query is empty: say what to look for, or list the memories instead")
	}
	gathered, err := e.gather(ctx, scope, GatherRequest{SearchRequest: req}, false)
	if err != nil {
		return memory.Results{}, err
	}
	results := memory.Results{Hits: make([]memory.Hit, len(gathered.Hits)), Notices: gathered.Notices}
	for i := range gathered.Hits {
		results.Hits[i] = gathered.Hits[i].Hit
	}
	return results, nil
}

// GatherRequest asks for all that a prompt's context is made from. Its query may be empty.
type GatherRequest struct {
	memory.SearchRequest
	Recent int // how many of the newest turns
}

// Gathered is the answer to a [GatherRequest].
type Gathered struct {
	Hits    []Found
	Pins    []*record.Record // newest first; at most [memory.MaxResults]
	Recent  []*record.Record // newest first
	Notices []string
}

// Found is a hit and, if it is a turn, the visible turns beside it in its conversation.
type Found struct {
	memory.Hit
	Seq           int64
	Before, After *record.Record
}

// Gather searches, and fetches pins and the newest turns from the same state of the index.
func (e *Engine) Gather(ctx context.Context, scope memory.Scope, req GatherRequest) (Gathered, error) {
	return e.gather(ctx, scope, req, true)
}

// search is one request on its way through the partitions.
type search struct {
	*Engine
	GatherRequest
	surroundings bool
	now          time.Time
	options      rank.Options
	vectors      *queryVectors
	reranker     *encoder.Reranker
	Gathered     Gathered
}

func (e *Engine) gather(ctx context.Context, scope memory.Scope, req GatherRequest, surroundings bool) (Gathered, error) {
	s, err := e.newSearch(req)
	if err != nil {
		return Gathered{}, err
	}
	s.surroundings = surroundings
	view := record.ViewAt(record.Now())
	view.LatestOnly, view.ShowExpired = req.LatestOnly, req.ShowExpired
	r, err := e.reach(ctx, scope, req.Filter, s.now.Location(), view)
	if err != nil {
		return Gathered{}, err
	}
	if !req.AsOf.IsZero() {
		r.criteria.AsOf = cmp.Or(record.Micros(req.AsOf), 1)
		r.criteria.View.LatestOnly, r.criteria.View.Today = true, record.ViewAt(req.AsOf).Today
	}

	defer s.vectors.wait()
	if s.Query != "" && len(r.partitions) > 0 && (r.criteria.Match != nil || !e.Index.Holds(r.tenant, r.partitions[0])) {
		s.vectors.anticipate(ctx, r.tenant, r.partitions[0], s.Query)
	}
	if s.Rerank && s.Query != "" && len(r.partitions) > 0 {
		if err := s.openReranker(ctx); err != nil {
			return Gathered{}, err
		}
	}
	for _, part := range r.partitions {
		search := func(p *index.Partition, selection *index.Selection) error { return s.searchOne(ctx, p, selection) }
		err := e.visit(ctx, r, part, search)
		for errors.Is(err, errSlowModel) {
			s.vectors.wait()
			err = e.visit(ctx, r, part, search)
		}
		if err != nil {
			return Gathered{}, err
		}
	}
	s.Gathered.Notices, err = e.notices(ctx, r.tenant, r.filter)
	return s.Gathered, err
}

func (e *Engine) newSearch(req GatherRequest) (*search, error) {
	threshold := memory.DefaultThreshold
	if req.Threshold != nil {
		threshold = *req.Threshold
	}
	switch {
	case len(req.Query) > memory.MaxQueryBytes:
		return nil, memory.Errorf(memory.ErrTooLarge, "the query is %d bytes long; the limit is %d", len(req.Query), memory.MaxQueryBytes)
	case req.Limit < 0 || req.Limit > memory.MaxResults:
		return nil, memory.Invalidf("the number of results must be between 1 and %d, not %d", memory.MaxResults, req.Limit)
	case !(threshold >= 0 && threshold <= 1):
		return nil, memory.Invalidf("threshold must be between 0 and 1, not %v", threshold)
	}
	now := cmp.Or(req.Now, req.AsOf, time.Now())
	zone := now.Location()
	if zone == time.UTC || zone == time.Local {
		zone = e.Zone
	}
	zone, err := record.Zone(req.Timezone, zone)
	if err != nil {
		return nil, err
	}
	req.Query = strings.TrimSpace(strings.ToValidUTF8(req.Query, " "))
	return &search{
		Engine: e, GatherRequest: req, now: now.In(zone), vectors: &queryVectors{engine: e},
		options: rank.Options{Limit: cmp.Or(req.Limit, memory.DefaultResults), Threshold: float32(threshold)},
	}, nil
}

// searchOne merges one partition into the answer. Each is ranked by its own statistics, so that one
// user's words never sway another's scores.
func (s *search) searchOne(ctx context.Context, p *index.Partition, selection *index.Selection) error {
	if s.Query != "" {
		if err := s.rank(ctx, p, selection); err != nil {
			return err
		}
	}
	if s.surroundings {
		return s.pinsAndRecent(selection)
	}
	return nil
}

func (s *search) rank(ctx context.Context, p *index.Partition, selection *index.Selection) error {
	ranking := rank.Begin(selection.Pool(), s.Query, s.now)
	defer ranking.Release()
	var pending *queryVector
	if p.HasVectors() {
		pending = s.vectors.start(ctx, p.Generation(), ranking.Wording())
	}
	ranking.MatchTerms()
	vector, err := pending.get()
	if err != nil {
		return err
	}
	ranking.MatchVector(vector)

	options := s.options
	if s.reranker != nil {
		options.Rerank = func(leading []rank.Hit) ([]float32, error) { return s.rerank(ctx, ranking, leading) }
	}
	hits, err := ranking.Hits(ranking.Candidates(options.Limit), options)
	if err != nil {
		return err
	}
	merged := s.Gathered.Hits
	full := len(merged) == options.Limit
	for i := range hits {
		if full && hits[i].Score <= merged[options.Limit-1].Score {
			break
		}
		found, err := s.found(selection, &hits[i])
		if err != nil {
			return err
		}
		merged = append(merged, found)
	}
	if len(s.Gathered.Hits) > 0 {
		slices.SortStableFunc(merged, func(a, b Found) int { return cmp.Compare(b.Score, a.Score) })
	}
	s.Gathered.Hits = merged[:min(len(merged), options.Limit)]
	return nil
}
