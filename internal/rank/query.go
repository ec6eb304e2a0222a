package rank

import (
	"slices"
	"strings"
	"time"

	"github.com/loci/loci/internal/text"
)

// query is what a search's words say, given who speaks in the pool.
type query struct {
	// wording is what to embed.
	wording string
	terms   []queryTerm
	// named lists the speakers that it names, in order.
	named   []int32
	periods []period
	proper  []string // its capitalised words

	when, howMany, whichName bool // the kind of answer wanted
	firstPerson              bool
	aboutAssistant           bool
	// broad is for "what do you know about me?", which anything answers.
	broad bool
}

type queryTerm struct {
	term    Term
	speaker bool // a speaker's name, which says who spoke more than what about
	proper  bool
	weight  float32
}

// period is a range of days, half open.
type period struct{ from, to int32 }

const (
	// maxQueryTerms bounds the distinct terms that are looked up.
	maxQueryTerms = 1024
	maxPeriods    = 8
)

func parseQuery(s string, now time.Time, speakers []string, lastDay int32) query {
	s = strings.TrimSpace(s)
	q := query{
		when: text.AsksWhen(s), firstPerson: text.FirstPerson(s), aboutAssistant: text.AsksAboutAssistant(s),
		periods: periodsOf(s, now, lastDay),
	}
	var names []text.Span
	q.named, names = findSpeakers(s, speakers)
	q.wording = withoutNames(s, names)

	previous := ""
	for w := range wordsOf(s) {
		word := s[w.Start:w.End]
		lower := strings.ToLower(word)
		q.howMany = q.howMany || previous == "how" && among(lower, "many much long old often far")
		q.whichName = q.whichName || among(lower, "who where which name names named called")
		if len(word) > 1 && capitalised(word) && previous != "" && len(q.proper) < maxTerms {
			q.proper = append(q.proper, word)
		}
		previous = lower
	}
	q.howMany = q.howMany || strings.Contains(s, "多少")

	var spoken []string
	for _, name := range names {
		spoken = append(spoken, text.Terms(s[name.Start:name.End])...)
	}
	proper := text.Terms(strings.Join(q.proper, " "))
	seen := map[Term]bool{}
	q.broad = true
	for _, term := range text.Terms(s) {
		if hash := Hash(term); !seen[hash] && len(seen) < maxQueryTerms {
			seen[hash] = true
			t := queryTerm{term: hash, speaker: slices.Contains(spoken, term), proper: slices.Contains(proper, term)}
			q.terms = append(q.terms, t)
			q.broad = q.broad && (t.speaker || isVague(term))
		}
	}
	q.broad = q.broad && (q.firstPerson || len(q.terms) > 1 || len(names) > 0 || among(strings.ToLower(s), "everything anything all"))
	return q
}

// isVague reports whether a term asks for memories without saying which.
func isVague(term string) bool {
	if text.HasCJK(term) {
		return strings.Trim(term, "你您我都知道记得了解关于的什么哪些事情信息所有一切还对多少吗呢用户忆住") == ""
	}
	return among(term, "what who do you about me am i is are my know known rememb recal tell everyth anyth all "+
		"memori user inform info fact detail thing learn store save show list far prefer profil")
}

// periodsOf returns the dates in a query. One with no year is taken to be no later than the pool's last day.
func periodsOf(s string, now time.Time, lastDay int32) []period {
	named := text.Dates(s, now)
	if len(named) == 0 {
		return nil
	}
	then := text.Dates(s, time.Unix(int64(lastDay)*24*60*60, 0).UTC())
	var periods []period
	for i, p := range named[:min(len(named), maxPeriods)] {
		if Day(p.From) > lastDay && len(then) == len(named) && then[i].From.Year() < p.From.Year() &&
			then[i].From.Month() == p.From.Month() && then[i].From.Day() == p.From.Day() && !movesWithTheClock(s, now, i) {
			p = then[i]
		}
		periods = append(periods, period{Day(p.From), max(Day(p.To), Day(p.From)+1)})
	}
	return periods
}

// movesWithTheClock tells "last year" from "in May": only the former must stay where now puts it.
func movesWithTheClock(s string, now time.Time, i int) bool {
	from := text.Dates(s, now)[i].From
	// From within May, "in May" is that May; from within last year, "last year" is another.
	again := text.Dates(s, from.Add(12*time.Hour))
	return len(again) <= i || !again[i].From.Equal(from) || from.YearDay() == 1 && from.Year() == now.Year()
}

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

// withoutNames takes speakers' names out of a query: people seldom say their own.
func withoutNames(s string, names []text.Span) string {
	var out strings.Builder
	from := 0
	for _, name := range names {
		out.WriteString(s[from:name.Start])
		from = name.End
		for _, ending := range []string{"'s", "’s"} {
			if strings.HasPrefix(s[from:], ending) {
				from += len(ending)
			}
		}
	}
	if rest := strings.Join(strings.Fields(out.String()+s[from:]), " "); len(names) > 0 && len(rest) > 1 {
		return rest
	}
	return s
}
