// Package brief makes context: it chooses the memories that a prompt should
// hold, and has them packed into one block.
package brief

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/loci/loci/internal/engine/recall"
	"github.com/loci/loci/internal/pack"
	"github.com/loci/loci/internal/procedure"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

const (
	// A turn is recent if it is among the last few and was said in the past minutes, or still awaits extraction.
	recentTurns  = 6
	recentWindow = 15 * time.Minute
	// tokensPerHit is about what the shortest lines cost, and so how many hits a budget could use.
	tokensPerHit = 20
	// A caller who asks for context has set the budget aside for it, so the bars for
	// the best hit and for the others are lower than a hook's.
	askedScore = recall.SpeakScore * 0.6
	askedNoise = recall.NoiseScore / 8
	maxTokens  = 10_000_000
)

// Engine answers requests for context. It is safe for concurrent use.
type Engine struct {
	Store  *store.Store
	Recall *recall.Engine
	// Extracts says that there is a language model, for which turns may be waiting.
	Extracts bool
}

// Context implements [memory.Service].
func (e *Engine) Context(ctx context.Context, scope memory.Scope, req memory.ContextRequest) (memory.Block, error) {
	switch req.Tokens = cmp.Or(req.Tokens, memory.DefaultContextTokens); {
	case req.Tokens < 0 || req.Tokens > maxTokens:
		return memory.Block{}, memory.Invalidf("tokens must be between 1 and %d, not %d", maxTokens, req.Tokens)
	case !(req.MinScore >= 0 && req.MinScore <= 1):
		return memory.Block{}, memory.Invalidf("min_score must be between 0 and 1, not %v", req.MinScore)
	case req.Resume:
		return e.resume(ctx, scope, req)
	}
	// A prompt that already holds a block would otherwise search for its own memories.
	req.Query = text.StripInjected(req.Query)
	gather := recall.GatherRequest{SearchRequest: memory.SearchRequest{
		Query: req.Query, Filter: req.Filter, Limit: min(10+req.Tokens/tokensPerHit+len(req.Omit), memory.MaxResults),
		Rerank: req.Rerank, AsOf: req.AsOf, Now: req.Now, Timezone: req.Timezone,
	}}
	if !req.RelevantOnly {
		gather.Recent = recentTurns
	}
	gathered, err := e.Recall.Gather(ctx, scope, gather)
	if err != nil {
		return memory.Block{}, err
	}
	if gathered.Recent, err = e.stillRecent(ctx, scope, gathered.Recent, cmp.Or(req.Now, req.AsOf, time.Now())); err != nil {
		return memory.Block{}, err
	}
	contents := choose(req, gathered)
	if err := e.markOutdated(ctx, scope, contents); err != nil {
		return memory.Block{}, err
	}
	block := pack.Block(contents, req.Tokens)
	block.Notices = append(gathered.Notices, block.Notices...)
	return block, nil
}

// stillRecent keeps the turns that a reader needs whatever the query: no fact speaks for them yet.
func (e *Engine) stillRecent(ctx context.Context, scope memory.Scope, turns []*record.Record, now time.Time) (recent []*record.Record, err error) {
	queued := map[memory.Owner]bool{}
	for _, turn := range turns {
		if turn.Extracted {
			continue
		}
		fresh := now.Sub(turn.CreatedAt).Abs() <= recentWindow
		if _, known := queued[turn.Owner]; !fresh && !known && e.Extracts {
			if err := e.Store.Read(ctx, scope.TenantName(), func(tx *store.Tx) error {
				o := turn.Owner
				stats, err := tx.QueueStats(memory.Scope{Tenant: scope.Tenant, User: o.User, Agent: o.Agent, App: o.App, Run: o.Run})
				queued[o] = stats.Pending+stats.Running > 0
				return err
			}); err != nil {
				return nil, err
			}
		}
		if fresh || queued[turn.Owner] {
			recent = append(recent, turn)
		}
	}
	return recent, nil
}

// choose decides what is worth a place, and in what order.
func choose(req memory.ContextRequest, gathered recall.Gathered) pack.Contents {
	omitted := map[string]bool{}
	for _, id := range req.Omit {
		omitted[pack.ShortID(id)] = true
	}
	contents := pack.Contents{Query: req.Query}
	passages := map[string]string{}
	for _, hit := range relevant(req, gathered.Hits) {
		item := itemOf(hit.Memory, hit.Seq, hit.Passage)
		if passages[hit.ID] = hit.Passage; omitted[pack.ShortID(hit.ID)] {
			continue
		}
		if beside := partner(hit); beside != nil && !omitted[pack.ShortID(beside.ID)] {
			item.Partner = new(itemOf(beside.Memory, beside.Seq, ""))
		}
		contents.Found = append(contents.Found, item)
	}
	unasked := func(records []*record.Record) (items []pack.Item) {
		for _, r := range records {
			if !req.RelevantOnly && !omitted[pack.ShortID(r.ID)] && (r.ReplacedBy == "" || !req.AsOf.IsZero()) {
				items = append(items, itemOf(r.Memory, r.Seq, passages[r.ID]))
			}
		}
		return items
	}
	contents.Pins, contents.Recent = unasked(gathered.Pins), unasked(gathered.Recent)
	// An assistant's long replies must not push out what the user said.
	slices.SortStableFunc(contents.Recent, func(a, b pack.Item) int { return cmp.Compare(byUser(b), byUser(a)) })
	return contents
}

func byUser(item pack.Item) int {
	if item.Role == memory.RoleUser {
		return 1
	}
	return 0
}

// relevant returns nothing unless the best hit is good enough, and otherwise all that are not noise.
func relevant(req memory.ContextRequest, hits []recall.Found) []recall.Found {
	if len(hits) == 0 || req.MinScore == 0 && !worthSaying(req, hits[0]) {
		return nil
	}
	least := cmp.Or(req.MinScore, askedNoise)
	if req.RelevantOnly {
		least = cmp.Or(req.MinScore, recall.NoiseScore)
	}
	return slices.DeleteFunc(hits, func(hit recall.Found) bool { return hit.Score < least })
}

// worthSaying judges the best hit. A question about a speaker is never beside the point.
func worthSaying(req memory.ContextRequest, best recall.Found) bool {
	if req.RelevantOnly {
		return best.Score >= recall.SpeakScore
	}
	asked, name := text.Terms(req.Query), text.Terms(best.Name)
	namesSpeaker := len(name) > 0 && !slices.ContainsFunc(name, func(term string) bool { return !slices.Contains(asked, term) })
	return best.Score >= askedScore || namesSpeaker
}

// partner returns the question that a short turn answers, or the answer to a turn that only asks.
func partner(hit recall.Found) *record.Record {
	const shortTurn = 16
	if len(text.Truncate(hit.Text, shortTurn)) < len(hit.Text) {
		return nil
	}
	for _, turn := range []*record.Record{hit.Before, hit.After} {
		if turn == nil || turn.CreatedAt.Sub(hit.CreatedAt).Abs() > time.Hour {
			continue
		}
		if turn == hit.Before && text.Asks(turn.Text) || turn == hit.After && text.Asks(hit.Text) {
			return turn
		}
	}
	return nil
}

func itemOf(m memory.Memory, seq int64, passage string) pack.Item {
	item := pack.Item{Memory: m, Seq: seq, Passage: passage}
	if m.Type == memory.Procedural {
		head, _ := procedure.Head(m.Text)
		item.Title = head.Objective
	}
	return item
}

// markOutdated marks each turn that a superseded fact came from, since its words are as outdated as the fact.
func (e *Engine) markOutdated(ctx context.Context, scope memory.Scope, contents pack.Contents) error {
	turns := map[string][]*pack.Item{}
	ids := map[string][]string{} // by partition
	for _, items := range [][]pack.Item{contents.Pins, contents.Found} {
		for i := range items {
			for _, item := range []*pack.Item{&items[i], items[i].Partner} {
				if item != nil && item.Extracted && item.ReplacedBy == "" {
					part := record.Partition(item.Owner)
					turns[item.ID], ids[part] = append(turns[item.ID], item), append(ids[part], item.ID)
				}
			}
		}
	}
	for part, ids := range ids {
		if err := e.Store.ReadPartition(ctx, scope.TenantName(), part, func(p *store.Partition) error {
			facts, err := p.Referrers(ids...)
			for _, fact := range facts {
				for _, id := range fact.SourceIDs {
					for _, turn := range turns[id] {
						turn.ReplacedBy = cmp.Or(turn.ReplacedBy, fact.ReplacedBy)
					}
				}
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}
