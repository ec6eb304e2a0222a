package main

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/loci/loci/internal/eval"
	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/rank"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// foldCount is the number of parts into which each set's conversations are dealt.
const foldCount = 5

// trial is one question, searched up to the point where weights come in.
type trial struct {
	eval.Question
	set        *set
	fold       int
	search     *rank.Search
	candidates []rank.Candidate
	stored     *stored
}

// stored is a conversation in an index.
type stored struct {
	*index.Selection
	credits []string // by place: the id that finding it counts for
}

func gather(ctx context.Context, e index.Embedder, sets []*set) ([]*trial, error) {
	var trials []*trial
	// What no conversation here is about, to show what an idle question looks like in a large store.
	var idle []eval.Question
	folds := map[string]int{}
	for _, s := range sets {
		for _, c := range s.conversations {
			if _, dealt := folds[c.Name]; !dealt {
				folds[c.Name] = len(folds) % foldCount
			}
			for i, q := range c.Questions {
				if s.name == "small" && (len(q.Evidence) == 0 || len(c.Notes) > 20 && i%2 == 0) {
					idle = append(idle, eval.Question{Text: q.Text})
				}
			}
		}
	}
	for _, s := range sets {
		for _, c := range s.conversations {
			in, err := store(ctx, e, c)
			if err != nil {
				return nil, err
			}
			pool, questions := in.Pool(), c.Questions
			if c.Format == eval.LoCoMo && s.calibrates > 0 {
				questions = slices.Concat(questions, idle)
			}
			for _, q := range questions {
				t := &trial{Question: q, set: s, fold: folds[c.Name], stored: in, search: rank.Begin(pool, q.Text, time.Now().UTC())}
				vector, err := index.EmbedQuery(ctx, e, t.search.Wording())
				if err != nil {
					return nil, err
				}
				if e != nil && vector == nil {
					continue // search would go by keywords alone
				}
				t.search.MatchTerms()
				t.search.MatchVector(vector)
				t.candidates = t.search.Candidates(memory.DefaultResults)
				trials = append(trials, t)
			}
		}
	}
	return trials, nil
}

func store(ctx context.Context, e index.Embedder, c eval.Conversation) (*stored, error) {
	var records []*record.Record
	var credits []string
	add := func(m memory.Memory, credit string) {
		m.ID, m.User = strconv.Itoa(len(records)), "someone"
		records, credits = append(records, &record.Record{Memory: m, Seq: int64(len(records)), Generation: 1}), append(credits, credit)
	}
	for _, t := range c.Turns {
		add(memory.Memory{Type: memory.Episodic, Text: t.Content, Role: t.Role, Name: t.Name, CreatedAt: t.At, Extracted: len(c.Facts) > 0}, t.ID)
	}
	for i, s := range slices.Concat(c.Notes, c.Facts) {
		if len(s.Sources) == 0 {
			continue
		}
		m := memory.Memory{Type: memory.Semantic, Text: s.Text, CreatedAt: s.At}
		for _, source := range s.Sources {
			if i >= len(c.Notes) {
				m.SourceIDs = append(m.SourceIDs, strconv.Itoa(slices.Index(credits, source)))
			}
		}
		add(m, s.Sources[0])
	}
	if err := index.Prepare(ctx, e, records); err != nil {
		return nil, err
	}
	partition := index.NewPartition(1)
	for _, r := range records {
		blob, err := record.Pack(r)
		if err != nil {
			return nil, err
		}
		if err := partition.Put(blob); err != nil {
			return nil, err
		}
	}
	partition.Settle()
	// Turns were stored first, so places are in the order of records.
	return &stored{partition.Select(index.Criteria{}), credits}, nil
}

func (t *trial) hits(model *rank.Model) []rank.Hit {
	// Only a reranker can fail.
	hits, _ := t.search.Hits(t.candidates, rank.Options{Limit: memory.DefaultResults, Threshold: memory.DefaultThreshold, Model: model})
	return hits
}

func (t *trial) found(model *rank.Model) (ids []string) {
	for _, hit := range t.hits(model) {
		ids = append(ids, t.stored.credits[hit.Place])
	}
	return ids
}

func (t *trial) relevant(place int32) bool {
	return slices.Contains(t.Evidence, t.stored.credits[place])
}
