package text

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Period is a stretch of time, from From up to but not including To.
type Period struct{ From, To time.Time }

// maxPeriods bounds what Dates returns for one text.
const maxPeriods = 256

// Dates returns the first 256 distinct periods that s names, in English or Chinese, resolved against
// now in now's zone. Weeks start on Monday and seasons are the northern ones. A date with no year
// is the latest one not after now, unless its sentence points forward. A date such as 5/7/2023
// yields both of its readings.
func Dates(s string, now time.Time) []Period {
	var periods []Period
	scanDates(fold(s), now, func(p Period) bool {
		if !slices.ContainsFunc(periods, func(q Period) bool { return q.From.Equal(p.From) && q.To.Equal(p.To) }) {
			periods = append(periods, p)
		}
		return len(periods) < maxPeriods
	})
	return periods
}

// HasTimePhrase reports whether s says when something happens or for how long, however vaguely.
func HasTimePhrase(s string) bool {
	s = fold(s)
	for word, c := range words(lowerASCII(s)) {
		switch word {
		case "ago", "recently", "lately", "weekend", "weekends", "tonight":
			return true
		case "other":
			if c.word("day night week") {
				return true
			}
		case "for", "been":
			c.word("about around over almost nearly")
			if _, _, counted := readCount(&c); readUnit(&c) != noUnit && (counted || word == "for") {
				return true
			}
		case "at":
			if _, ok := c.digits(1, 2); ok && (c.word("am pm o") || c.text(":")) {
				return true
			}
		}
	}
	found := containsAny(s, "最近 刚才 刚刚 前几天 那天 前阵子 前段时间 小时候 每周 每天 点钟")
	if !found {
		scanDates(s, time.Date(2024, time.July, 1, 0, 0, 0, 0, time.UTC), func(Period) bool { found = true; return false })
	}
	return found
}

// scanDates yields the periods of a folded text until yield returns false.
func scanDates(folded string, now time.Time, yield func(Period) bool) {
	s := lowerASCII(folded)
	p := dateParser{cased: folded, today: dayOf(now).From}
	for i := 0; i < len(s); {
		r, n := utf8.DecodeRuneInString(s[i:])
		if r < utf8.RuneSelf && !isAlnum(s[i]) || r == '。' {
			p.ahead = p.ahead && !strings.ContainsRune(".!?\n。", r)
			i += n
			continue
		}
		if r < utf8.RuneSelf {
			n = skip(s, i, isAlnum) - i
		}
		c := cursor{s, i}
		if d, ok := p.rangeOrDate(&c); ok {
			if !yield(d.Period) || !d.other.From.IsZero() && !yield(d.other) {
				return
			}
			i = c.i
			continue
		}
		switch word := s[i : i+n]; word {
		case "will", "ll", "gonna", "upcoming", "due", "scheduled":
			p.ahead = true
		case "going":
			p.ahead = p.ahead || strings.HasPrefix(s[i+n:], " to ") && !endsWithWord(s[:i], "was were been")
		case "打", "计", "准", "将":
			p.ahead = p.ahead || c.text("打算 计划 准备 将")
		}
		i += n
	}
}

// date is a period as read.
type date struct {
	Period
	other    Period // a second reading of an ambiguous numeric date
	floating bool   // no year or week was given, so the nearest was taken
}

type dateParser struct {
	cased string // the text with its capitals, which tell May from may
	today time.Time
	ahead bool // the sentence speaks of the future
	bound bool // a date is expected here, so a bare month or year is one
	depth int
}

// date reads one date in any language.
func (p dateParser) date(c *cursor) (date, bool) {
	if p.depth++; p.depth > 4 {
		return date{}, false
	}
	start, first := *c, at(c.s, c.next())
	var d date
	ok := false
	if isDigit(first) {
		d, ok = p.numeric(c)
	}
	if !ok && !isLetter(first) {
		*c = start
		d, ok = p.chinese(c)
	}
	if !ok && isAlnum(first) {
		*c = start
		d, ok = p.english(c)
	}
	if !ok {
		*c = start
	}
	return d, ok
}

// rangeOrDate reads a date, and joins it to a second one after "to", "到" and the like.
func (p dateParser) rangeOrDate(c *cursor) (date, bool) {
	start := *c
	first, ok := p.date(c)
	if !ok {
		return first, false
	}
	rest := *c
	joined := rest.word("to through until till") || rest.text("- – ~ 到 至") || endsWithWord(c.s[:start.i], "between") && rest.word("and")
	if !joined {
		return first, true
	}
	p.bound = true
	second := rest
	last, ok := p.date(&rest)
	if !ok {
		return first, true
	}
	// The end that has no year takes it from the other.
	if last.floating && !first.floating {
		p.today, p.ahead = first.From, true
		last, _ = p.date(&second)
	} else if first.floating {
		p.today, p.ahead = last.From, false
		first, _ = p.date(&start)
	}
	if first.From.IsZero() || !first.From.Before(last.To) {
		return first, !first.From.IsZero()
	}
	*c = rest
	return date{Period: Period{first.From, last.To}}, true
}

// numeric reads 2023-05-07, 2023/5/7, 2023-05, 7.5.2023 and 5/7/2023.
func (p dateParser) numeric(c *cursor) (date, bool) {
	start := c.next()
	if strings.IndexByte("-./", at(c.s, start-1)) >= 0 && isDigit(at(c.s, start-2)) && !p.bound {
		return date{}, false // the tail of a version or a phone number
	}
	a, ok := c.digits(1, 4)
	separator := at(c.s, c.i)
	if !ok || strings.IndexByte("-./", separator) < 0 {
		return date{}, false
	}
	field := func(fewest, most int) (int, bool) {
		if at(c.s, c.i) != separator || !isDigit(at(c.s, c.i+1)) {
			return 0, false
		}
		c.i++
		return c.digits(fewest, most)
	}
	b, ok := field(1, 2)
	if !ok {
		return date{}, false
	}
	if isYear(a) {
		if at(c.s, c.i) != separator || !isDigit(at(c.s, c.i+1)) {
			return date{Period: p.months(a, b, 1)}, separator == '-' && c.i-start == len("2006-01") && b >= 1 && b <= 12 && !isLetter(at(c.s, c.i))
		}
		day, ok := field(1, 2)
		period, valid := p.day(a, b, day)
		return date{Period: period}, ok && valid
	}
	year, ok := field(4, 4)
	if !ok || !isYear(year) {
		return date{}, false
	}
	dayFirst, dayFirstValid := p.day(year, b, a)
	monthFirst, monthFirstValid := p.day(year, a, b)
	switch {
	case !monthFirstValid || dayFirstValid && separator == '.':
		return date{Period: dayFirst}, dayFirstValid
	case dayFirstValid:
		return date{Period: monthFirst, other: dayFirst}, true
	}
	return date{Period: monthFirst}, true
}

func isYear(n int) bool { return n >= 1900 && n <= 2100 }
