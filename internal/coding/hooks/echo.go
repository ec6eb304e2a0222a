package hooks

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

const (
	echoTokens  = 150 // a longer reply has something of its own to say
	echoSources = 5
	maxOwnTerms = 5 // enough for "as I recall" and "so I will keep to that"
)

// echoes reports whether an assistant's reply only repeats what is remembered.
// Stored, it would be recalled beside its source, and be repeated again.
func (h *hook) echoes(ctx context.Context, service memory.Service, reply string) (bool, error) {
	if len(text.Truncate(reply, echoTokens)) < len(reply) {
		return false, nil
	}
	found, err := service.Search(ctx, memory.SearchRequest{Query: reply, Limit: echoSources, Filter: h.sources()})
	said := text.Terms(reply)
	own, repeated := slices.Clone(said), ""
	for _, hit := range found.Hits {
		terms := text.Terms(hit.Text)
		missing := slices.DeleteFunc(slices.Clone(terms), func(term string) bool { return slices.Contains(said, term) })
		if len(terms) > 0 && 4*len(missing) <= len(terms) {
			repeated += hit.Text + "\n"
			own = slices.DeleteFunc(own, func(term string) bool { return slices.Contains(terms, term) })
		}
	}
	// A new number or a denial makes it a correction.
	corrects := denials(reply) > denials(repeated) || slices.ContainsFunc(own, func(term string) bool { return strings.ContainsFunc(term, unicode.IsDigit) })
	return repeated != "" && len(own) <= maxOwnTerms && !corrects, err
}

// sources selects what the agent can have recalled: any fact or note, through a
// tool if not a hook, and the turns that hooks gave it.
func (h *hook) sources() memory.Filter {
	notes := memory.Filter{"memory_type": string(memory.Semantic)}
	if len(h.session.Given) == 0 {
		return notes
	}
	return memory.Filter{"OR": []any{notes, memory.Filter{"memory_ids": h.session.Given}}}
}

func denials(s string) (count int) {
	s = " " + strings.ToLower(s)
	for _, denial := range []string{" not ", " no ", " never ", "n't ", "n’t ", " wrong", " instead", " outdated", "不", "没", "改"} {
		count += strings.Count(s, denial)
	}
	return count
}
