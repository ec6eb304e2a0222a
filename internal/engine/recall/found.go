package recall

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/loci/loci/internal/index"
	"github.com/loci/loci/internal/rank"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/memory"
)

// found copies a hit out of the index.
func (s *search) found(selection *index.Selection, hit *rank.Hit) (Found, error) {
	r, err := selection.Record(hit.Place)
	if err != nil {
		return Found{}, err
	}
	found := Found{Hit: memory.Hit{Memory: r.Memory, Score: hit.Score}, Seq: r.Seq}
	if span := selection.Passage(hit.Place, hit.Row); span.End-span.Start < len(r.Text) {
		found.Passage = strings.TrimSpace(r.Text[span.Start:span.End])
	}
	var h record.Head
	for _, place := range hit.Paired {
		selection.Peek(place, &h)
		found.PairedIDs = append(found.PairedIDs, strings.Clone(h.ID))
	}
	if s.Explain {
		found.Signals = explain(hit)
	}
	if !s.surroundings {
		return found, nil
	}
	if place := selection.Beside(hit.Place, -1); place >= 0 {
		if found.Before, err = selection.Record(place); err != nil {
			return Found{}, err
		}
	}
	if place := selection.Beside(hit.Place, 1); place >= 0 {
		found.After, err = selection.Record(place)
	}
	return found, err
}

// explain lists the terms of a hit's sum that are not zero, the largest first.
func explain(hit *rank.Hit) []memory.Signal {
	var signals []memory.Signal
	if hit.Candidate != nil {
		for i, value := range hit.Candidate.Values {
			if weight := hit.Weights[i]; value != 0 && weight != 0 {
				signals = append(signals, memory.Signal{Name: rank.Signal(i).String(), Value: rounded(value), Weight: rounded(weight)})
			}
		}
	}
	for _, a := range hit.Adjustments {
		signals = append(signals, memory.Signal{Name: a.Name, Value: rounded(a.Value), Weight: 1})
	}
	slices.SortStableFunc(signals, func(a, b memory.Signal) int { return cmp.Compare(b.Value*b.Weight, a.Value*a.Weight) })
	return signals
}

func rounded(x float32) float64 { return math.Round(float64(x)*1e4) / 1e4 }

func (s *search) pinsAndRecent(selection *index.Selection) error {
	var pins, recent []*record.Record
	for place := range selection.NewestFirst() {
		isPin := selection.Flags(place)&record.Pinned != 0 && len(pins) < memory.MaxResults
		isRecent := len(recent) < s.Recent && selection.IsTurn(place)
		if !isPin && !isRecent {
			continue
		}
		r, err := selection.Record(place)
		if err != nil {
			return err
		}
		if isPin {
			pins = append(pins, r)
		}
		if isRecent {
			recent = append(recent, r)
		}
	}
	s.Gathered.Pins = newest(s.Gathered.Pins, pins, memory.MaxResults)
	s.Gathered.Recent = newest(s.Gathered.Recent, recent, s.Recent)
	return nil
}

func newest(a, b []*record.Record, limit int) []*record.Record {
	all := append(a, b...)
	slices.SortStableFunc(all, func(a, b *record.Record) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return all[:min(len(all), max(limit, 0))]
}
