package rank

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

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
	request                  bool // it wants advice or work, not a recollection
	overview                 bool // it wants all that was said on a matter
	current                  bool // it asks how things stand now
	// broad is for "what do you know about me?", which anything answers.
	broad bool
	// slight is for "ok, thanks", which is about nothing.
	slight bool
}

type queryTerm struct {
	term    Term
	kin     Term // to look for if no memory has the term
	speaker bool // a speaker's name, which says who spoke more than what about
	// discount is the share of its weight that a term loses for saying little.
	discount float32
	weight   float32
}

// period is a range of days, half open.
type period struct{ from, to int32 }

const (
	// maxQueryTerms bounds the distinct terms that are looked up.
	maxQueryTerms = 1024
	maxPeriods    = 8
)

func parseQuery(s string, now time.Time, pool *Pool, lastDay int32) query {
	s = strings.TrimSpace(s)
	q := query{
		when: text.AsksWhen(s), firstPerson: text.FirstPerson(s), aboutAssistant: text.AsksAboutAssistant(s),
		periods: periodsOf(s, now, lastDay),
	}
	var names []text.Span
	q.named, names = findSpeakers(s, pool.Speakers)
	q.readCues(s)
	if len(names) > 0 {
		q.wording = inFirstPerson(s, names)
	} else {
		q.wording = inFirstPerson(s, findSubject(s, q.proper, pool))
	}

	var spoken []string
	for _, name := range names {
		spoken = append(spoken, text.Terms(s[name.Start:name.End])...)
	}
	seen := map[Term]bool{}
	q.broad, q.slight = true, true
	for _, term := range text.Terms(s) {
		if hash := Hash(term); !seen[hash] && len(seen) < maxQueryTerms {
			seen[hash] = true
			t := queryTerm{term: hash, kin: kin(term), speaker: slices.Contains(spoken, term), discount: discount(term)}
			q.terms = append(q.terms, t)
			q.slight = q.slight && t.discount > 0
			q.broad = q.broad && (t.speaker || isVague(term))
		}
	}
	q.broad = q.broad && (q.firstPerson || len(q.terms) > 1 || len(names) > 0 || among(strings.ToLower(s), "everything anything all"))
	q.slight = q.slight && !q.broad && !text.HasCJK(s)
	return q
}

// readCues notes what kind of answer is wanted.
func (q *query) readCues(s string) {
	previous, looksBack, advice := "", q.aboutAssistant, false
	for w := range wordsOf(s) {
		word := s[w.Start:w.End]
		lower := strings.ToLower(word)
		pair := previous + "_" + lower
		q.howMany = q.howMany || previous == "how" && among(lower, "many much long old often far")
		q.whichName = q.whichName || among(lower, "who where which name names named called")
		q.overview = q.overview || among(lower, "summary summarize summarise overview recap")
		q.current = q.current || among(lower, "now current currently latest nowadays newest still") || among(pair, "these_days most_recent")
		looksBack = looksBack || among(lower, "did had was were mentioned discussed") || among(pair, "have_i i_ve have_we we_ve so_far")
		advice = advice || among(lower, "you should please") || among(pair, "can_i do_i could_i")
		if len(word) > 1 && capitalised(word) && previous != "" && len(q.proper) < maxTerms {
			q.proper = append(q.proper, word)
		}
		previous = lower
	}
	q.howMany = q.howMany || strings.Contains(s, "多少")
	q.overview = q.overview || containsAny(s, "总结 回顾")
	q.current = q.current || containsAny(s, "现在 目前 最新 如今")
	q.request = (advice || containsAny(s, "帮我 推荐 怎么 应该")) && !looksBack && !q.overview
}

// kin bridges the stems that the stemmer keeps apart, as those of "allergies" and "allergic".
func kin(term string) Term {
	switch {
	case len(term) < len("allerg"):
		return 0
	case strings.HasSuffix(term, "i"):
		return Hash(term[:len(term)-1])
	}
	return Hash(term + "i")
}

// discount marks down the terms that frame a question more than they say what it is about.
// Rarity cannot tell: people seldom write "mention", and a small pool has every word once.
//
//nolint:misspell // these are stems
func discount(term string) float32 {
	const framing = "kind type sort thing mention convers discuss talk chat say tell share list " +
		"summari summar give mani much like describ accord recent base includ help suggest know think feel " +
		"use get make go take pleas need want tri look good ok okay yes thank let one " +
		"hello hi hey great cool sure fine right ahead continu carri stop anyth someth everyth anyon someon"
	if _, size := utf8.DecodeRuneInString(term); size == len(term) && text.HasCJK(term) {
		return 0.6 // one character is seldom a word; its pairs count in full
	}
	if among(term, framing) {
		return 0.6
	}
	return 0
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
