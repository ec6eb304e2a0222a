package rank

import (
	"slices"
	"strings"

	"github.com/loci/loci/internal/text"
)

// findSpeakers returns the speakers whom s names, in order, and where.
func findSpeakers(s string, speakers []string) (named []int32, spans []text.Span) {
	type mention struct {
		speaker int32
		text.Span
	}
	var mentions []mention
	byPart := map[string]int32{}
	for i, name := range speakers {
		if text.HasCJK(name) {
			if at := strings.Index(s, name); at >= 0 && len(name) > len("我") && !among(name, "用户 助手") {
				mentions = append(mentions, mention{int32(i), text.Span{Start: at, End: at + len(name)}})
			}
			continue
		}
		for w := range wordsOf(name) {
			if part := strings.ToLower(name[w.Start:w.End]); len(part) > 1 && !among(part, "user assistant human ai bot agent system tool speaker the me") {
				byPart[part] = int32(i)
			}
		}
	}
	caseless := len(s) < 2 || s[1:] == strings.ToLower(s[1:])
	for w := range wordsOf(s) {
		if len(byPart) == 0 {
			break
		}
		word := s[w.Start:w.End]
		if speaker, ok := speakerCalled(strings.ToLower(word), byPart, capitalised(word) && w.Start > 0); ok && (caseless || capitalised(word) || speakers[speaker] == word) {
			mentions = append(mentions, mention{speaker, w})
		}
	}
	slices.SortFunc(mentions, func(a, b mention) int { return a.Start - b.Start })
	for _, m := range mentions {
		if len(spans) > 0 && m.Start < spans[len(spans)-1].End {
			continue
		}
		if spans = append(spans, m.Span); !slices.Contains(named, m.speaker) {
			named = append(named, m.speaker)
		}
	}
	return named, spans
}

// speakerCalled finds a speaker by a part of their name or, if short forms are allowed, by its start.
func speakerCalled(word string, byPart map[string]int32, shortForms bool) (speaker int32, found bool) {
	if speaker, found = byPart[word]; found || !shortForms || len(word) < 3 || len(byPart) > 16 {
		return speaker, found
	}
	for part, other := range byPart {
		if strings.HasPrefix(part, word) {
			if found && other != speaker {
				return 0, false
			}
			speaker, found = other, true
		}
	}
	return speaker, found
}

// findSubject returns where a query names someone with whose name many of the pool's notes begin.
func findSubject(s string, proper []string, pool *Pool) (spans []text.Span) {
	const sample = 16
	for _, name := range proper[:min(len(proper), 3)] {
		matches := pool.Matches(Hash(text.Terms(name)[0]), nil)
		if len(matches) < sample || 5*len(matches) < len(pool.Slots) {
			continue
		}
		// Rows move when a memory is edited, and places do not.
		latest := newTop(sample)
		for _, m := range matches {
			latest.offer(0, pool.Slots[m.Place], m.Place)
		}
		leads := 0
		for _, place := range latest.places() {
			if !pool.isTurn(place) && strings.HasPrefix(pool.Text(place), name) {
				leads++
			}
		}
		for w := range wordsOf(s) {
			if 2*leads >= sample && s[w.Start:w.End] == name {
				spans = append(spans, w)
			}
		}
		if len(spans) > 0 {
			break
		}
	}
	return spans
}

// inFirstPerson words a query as those whom it names would: people seldom say their own name,
// and to an embedding model a name outweighs the rest.
func inFirstPerson(s string, names []text.Span) string {
	var out strings.Builder
	from := 0
	for _, name := range names {
		out.WriteString(s[from:name.Start])
		pronoun := "I"
		if from = name.End; text.HasCJK(s[name.Start:name.End]) {
			pronoun = "我"
		}
		for _, ending := range []string{"'s", "’s"} {
			if strings.HasPrefix(s[from:], ending) {
				from, pronoun = from+len(ending), "my"
			}
		}
		out.WriteString(pronoun)
	}
	return out.String() + s[from:]
}
