package tidy

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/loci/loci/internal/text"
)

// maxClaimWords keeps conflicts to single statements. In a long text one word may differ for any reason.
const maxClaimWords = 40

// stance is one answer to a question that has only one. Two notes conflict when
// they give the same question different answers.
type stance struct {
	question, answer string
	denial           bool // the question is whether the claim holds
}

func (s statement) stances() []stance {
	claim := s.claim
	if len(claim) < 2 || len(claim) > maxClaimWords || slices.ContainsFunc(claim, past) {
		return nil
	}
	plain := slices.DeleteFunc(slices.Clone(claim), func(word string) bool { return word == wordNot })
	switch denials := len(claim) - len(plain); {
	case denials == 1 && len(plain) > 1:
		return []stance{{join(plain), "no", true}}
	case denials > 0:
		return nil // "is not 1" and "is not 2" can both hold
	}
	all := []stance{{join(claim), "yes", true}}
	if slices.Contains(claim, wordBreak) {
		return all
	}
	if at := cmp.Or(number(claim), s.setting()); at > 0 {
		all = append(all, stance{question: join(claim[:at]) + "\x02" + join(claim[at+1:]), answer: claim[at]})
	}
	if at := slices.Index(claim, "over"); at == len(claim)-2 && at >= 2 && claim[at-2] == "prefer" {
		pair := []string{claim[at-1], claim[at+1]}
		slices.Sort(pair)
		all = append(all, stance{question: join(slices.Concat(claim[:at-1], []string{"\x02"}, pair)), answer: claim[at-1]})
	}
	return all
}

// number returns the place of the quantity that a claim gives its subject, as in
// "the timeout is 30 seconds", or 0. The 7 of "worker 7 is slow" is not one.
func number(claim []string) int {
	for at := len(claim) - 1; at > 1; at-- {
		if digits := strings.TrimLeft(claim[at], "v$"); digits == "" || digits[0] < '0' || digits[0] > '9' {
			continue
		}
		before, earlier, last := claim[at-1], claim[at-2], at == len(claim)-1
		if before == wordIs || before == "after" || before == "to" && (earlier == "set" || earlier == "limited") ||
			last && (before == "port" || before == "version" || earlier == wordIs || earlier == "use" || earlier == "requir") {
			return at
		}
	}
	return 0
}

// setting returns the place of the value in a claim such as "the database is
// PostgreSQL", or 0. "The database is slow" describes its subject, and sets nothing.
func (s statement) setting() int {
	at := len(s.claim) - 1
	if at < 2 || s.claim[at-1] != wordIs || !slices.ContainsFunc(s.claim[:at], onlyOne) {
		return 0
	}
	if s.claim[at-2] == "branch" && s.claim[0] == "default" || s.isName(s.claim[at]) {
		return at
	}
	return 0
}

// isName reports whether a word was written as a name: with a capital, in
// backquotes, or in Latin letters among Chinese.
func (s statement) isName(word string) bool {
	if word[0] < utf8.RuneSelf && text.HasCJK(s.text) {
		return true
	}
	return slices.ContainsFunc(strings.Fields(s.text), func(field string) bool {
		return (field[0] == '`' || field != strings.ToLower(field)) && slices.Contains(appendField(nil, field), word)
	})
}

func join(words []string) string { return strings.Join(words, " ") }
