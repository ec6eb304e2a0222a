package text

import (
	"slices"
	"strings"
	"time"
)

// english reads one English date phrase. The caller restores the cursor on failure.
func (p dateParser) english(c *cursor) (date, bool) {
	start := *c
	word := c.peek()
	if offset, ok := readNamedDay(c, word); ok {
		return date{Period: days(p.today, offset, 1)}, true
	}
	if !isDigit(at(c.s, c.next())) && !opensDate(word) {
		return date{}, false
	}
	for _, read := range [...]func(dateParser, cursor) (date, cursor, bool){
		dateParser.partOf, dateParser.beforeOrAfter, dateParser.dayThenMonth, dateParser.counted, dateParser.named, dateParser.bareYear,
	} {
		if d, end, ok := read(p, start); ok {
			*c = end
			return d, true
		}
	}
	return date{}, false
}

// opensDate is the quick test that spares most words the whole grammar.
func opensDate(word string) bool {
	switch word {
	case "last", "this", "next", "past", "previous", "coming", "early", "mid", "late", "beginning", "start", "middle", "end",
		"first", "second", "third", "fourth", "final", "a", "an", "few", "couple", "several", "half", "q", "day", "night", "week", "weekend", "month":
		return true
	}
	return monthNumber(word) > 0 || weekdayNumber(word) >= 0 || seasonStart(word) > 0 || numberWord(word) > 0
}

func readNamedDay(c *cursor, word string) (offset int, ok bool) {
	switch word {
	case "today", "tonight":
		return 0, c.word(word)
	case "yesterday":
		return -1, c.word(word)
	case "tomorrow":
		return 1, c.word(word)
	case "last":
		return -1, c.phrase("last night", "last evening")
	case "this":
		return 0, c.phrase("this morning", "this afternoon", "this evening")
	}
	return 0, false
}

// monthNumber takes a month's name or its abbreviation, and returns 0 for any other word.
func monthNumber(word string) int {
	if len(word) < 3 {
		return 0
	}
	const abbreviations = "jan feb mar apr may jun jul aug sep oct nov dec "
	i := strings.Index(abbreviations, word[:3])
	if i < 0 || len(word) > 3 && word != "sept" && !strings.EqualFold(word, time.Month(i/4+1).String()) {
		return 0
	}
	return i/4 + 1
}

// weekdayNumber is 0 for Monday and -1 for what is no weekday.
func weekdayNumber(word string) int {
	switch word {
	case "monday":
		return 0
	case "tuesday", "tue", "tues":
		return 1
	case "wednesday":
		return 2
	case "thursday", "thu", "thur", "thurs":
		return 3
	case "friday", "fri":
		return 4
	case "saturday":
		return 5
	case "sunday":
		return 6
	}
	return -1
}

func seasonStart(word string) int {
	switch word {
	case "spring":
		return 3
	case "summer":
		return 6
	case "autumn", "fall":
		return 9
	case "winter":
		return 12
	}
	return 0
}

func numberWord(word string) int {
	return slices.Index([]string{"one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"}, word) + 1
}

// readCount reads an amount. A vague one, such as "a few", has a range.
func readCount(c *cursor) (fewest, most int, ok bool) {
	if n, ok := c.digits(1, 3); ok {
		return n, n, true
	}
	article := c.word("a an")
	switch n := numberWord(c.peek()); {
	case n > 0:
		c.take()
		return n, n, true
	case c.word("couple"):
		c.word("of")
		return 2, 3, true
	case c.word("few several"):
		return 2, 5, true
	}
	return 1, 1, article
}

func readUnit(c *cursor) unit {
	u := unit(slices.Index([]string{"day", "week", "month", "quarter", "year"}, strings.TrimSuffix(c.peek(), "s")) + 1)
	if u != noUnit {
		c.take()
	}
	return u
}

// readDay reads a day of the month, and says whether it was written as an ordinal.
func readDay(c *cursor) (day int, ordinal, ok bool) {
	rest := *c
	day, ok = rest.digits(1, 2)
	ordinal = isLetter(at(rest.s, rest.i)) && rest.word("st nd rd th")
	after := at(rest.s, rest.i)
	if !ok || day < 1 || day > 31 || isLetter(after) || after == '%' || (after == ':' || after == '.') && isDigit(at(rest.s, rest.i+1)) {
		return 0, false, false
	}
	*c = rest
	return day, ordinal, true
}

// readYear reads the year that may follow a month or a day, and returns 0 if none does.
func (p dateParser) readYear(c *cursor) int {
	rest := *c
	_ = rest.text(", -") || rest.word("of in")
	year, ok := rest.digits(4, 4)
	if !ok {
		for i, phrase := range []string{"last year", "this year", "next year"} {
			if rest.phrase(phrase) {
				year = p.today.Year() + i - 1
			}
		}
	}
	if !isYear(year) {
		return 0
	}
	*c = rest
	return year
}

func (p dateParser) capitalised(c cursor) bool { return isUpper(at(p.cased, c.next())) }

// follows reports whether the word before the cursor is in list.
func follows(c cursor, list string) bool { return endsWithWord(c.s[:c.i], list) }

// isAlsoVerb reports whether a month's name, as written, could be an ordinary word.
func (p dateParser) isAlsoVerb(c cursor) bool {
	return among(c.peek(), "may march mar dec sep") && !p.capitalised(c)
}

// dayThenMonth reads "7 May", "7th of May, 2023" and "3-5 May".
func (p dateParser) dayThenMonth(c cursor) (date, cursor, bool) {
	start := c
	day, ordinal, ok := readDay(&c)
	if !ok {
		return date{}, c, false
	}
	lastDay := readLastDay(&c, day)
	of := c.word("of")
	month, doubtful := monthNumber(c.peek()), p.isAlsoVerb(c)
	if month == 0 {
		return date{}, c, false
	}
	c.take()
	year := p.readYear(&c)
	d, ok := p.yearly(unsaid, year, month, 1, day)
	d.To = days(d.From, lastDay-day, 1).To
	return d, c, ok && (!doubtful || ordinal || of || year != 0 || p.bound || follows(start, "on"))
}

// readLastDay reads the end of a range of days within a month, and returns first if there is none.
func readLastDay(c *cursor, first int) int {
	if rest := *c; rest.text("- –") || rest.word("to") {
		if day, _, ok := readDay(&rest); ok && day > first && !rest.word("am pm") {
			*c = rest
			return day
		}
	}
	return first
}

// named reads a month, season, quarter, weekday or unit, with "last", "this" or "next" before it or a year after it.
func (p dateParser) named(c cursor) (date, cursor, bool) {
	start := c
	which, rolling := unsaid, c.peek() == "past" || follows(c, "the") && c.peek() == "last"
	switch {
	case c.phrase("this past", "last", "past", "previous"):
		which = last
	case c.phrase("this coming", "next", "coming"):
		which = next
	case c.word("this"):
		which = this
	}
	word, name := c.peek(), c
	switch {
	case monthNumber(word) > 0:
		return p.monthThenDay(c, which)
	case weekdayNumber(word) >= 0:
		c.take()
		// In "Friday, 5 May" the date says it all, and in "Friday last week" the week does.
		rest := c
		rest.text(",")
		if d, ok := p.date(&rest); ok && which == unsaid {
			if d.To.Equal(dayOf(d.From).To) && hasByte(c.s[c.i:rest.i], isDigit) {
				return d, rest, true
			} else if d.To.Equal(days(d.From, 0, 7).To) && sinceMonday(d.From) == 0 {
				return date{Period: days(d.From, weekdayNumber(word), 1)}, rest, true
			}
		}
		d, ok := p.weekly(which, weekdayNumber(word), 1)
		return d, c, ok && !follows(start, "every each black")
	case word == "weekend":
		c.take()
		d, ok := p.weekly(which, 5, 2)
		return d, c, ok && (which != unsaid || strings.HasSuffix(c.s[:start.i], "over the "))
	case seasonStart(word) > 0:
		c.take()
		year := p.readYear(&c)
		d, ok := p.yearly(which, year, seasonStart(word), 3, 0)
		placed := endsWithWord(strings.TrimSuffix(c.s[:start.i], "the "), "during over") || !p.capitalised(name) && (p.bound || endsWithWord(strings.TrimSuffix(c.s[:start.i], "the "), "in since"))
		return d, c, ok && (which != unsaid || year != 0 || placed)
	case word == "q":
		c.take()
		quarter, counted := c.digits(1, 1)
		year := p.readYear(&c)
		d, ok := p.yearly(which, year, 3*quarter-2, 3, 0)
		return d, c, ok && counted && (year != 0 || follows(start, "in during"))
	case which == unsaid:
		return date{}, c, false
	}
	sign := int(which - this)
	_, most, counted := readCount(&c)
	u := readUnit(&c)
	if rest := c; u == noUnit || !counted && (u == dayUnit || rest.word("of")) || counted && which == this {
		return date{}, c, false
	}
	if counted || rolling {
		return date{Period: p.within(u, sign*most)}, c, true
	}
	return date{Period: p.calendar(u, sign)}, c, true
}

// monthThenDay reads "May", "May 2023", "May 7th, 2023" and "May 3-5".
func (p dateParser) monthThenDay(c cursor, which direction) (date, cursor, bool) {
	start, word := c, c.peek()
	month, doubtful := monthNumber(word), p.isAlsoVerb(c)
	c.take()
	rest := c
	if len(word) <= 4 && word != "may" && word != "june" && word != "july" {
		if rest.text(".") && isDigit(at(rest.s, rest.next())) {
			c = rest
		}
	}
	rest.word("the")
	day, ordinal, hasDay := readDay(&rest)
	lastDay := day
	if hasDay {
		lastDay = readLastDay(&rest, day)
		c = rest
	}
	year := p.readYear(&c)
	d, ok := p.yearly(which, year, month, 1, day)
	if hasDay {
		d.To = days(d.From, lastDay-day, 1).To
	}
	placed := follows(start, "in during since until till throughout")
	switch {
	case year != 0 || ordinal:
	case hasDay:
		ok = ok && (!doubtful || placed || p.bound || follows(start, "on by from between"))
	case strings.HasPrefix(c.rest(), "'s"), word == "may" && doubtful && c.word("be have not help seem"):
		ok = false
	case which != unsaid:
		ok = ok && (!doubtful || which != this)
	case among(word, "january february july september october november december"):
	default:
		// April, May, June, August and Jan are people too.
		after := c
		ranged := follows(start, "from between") && after.word("to and through until") && monthNumber(after.peek()) > 0
		ok = ok && (placed || ranged || p.bound || !doubtful && len(word) > 3 && follows(start, "by before after around of"))
	}
	return d, c, ok
}

// counted reads "two weeks ago", "in 3 days" and "a month from now".
func (p dateParser) counted(c cursor) (date, cursor, bool) {
	start := c
	fewest, most, ok := 6, 6, true
	u := monthUnit
	if !c.phrase("half a year") {
		fewest, most, ok = readCount(&c)
		u = readUnit(&c)
	}
	switch {
	case !ok || u == noUnit:
	case c.word("ago back"):
		return date{Period: p.away(u, -most, -fewest)}, c, true
	case c.phrase("from now", "from today"), follows(start, "in") && (p.ahead || !pastTense(c.s[max(0, start.i-80):start.i])):
		return date{Period: p.away(u, fewest, most)}, c, true
	}
	return date{}, c, false
}

// pastTense guesses whether a sentence tells of the past, where "in three days" is a duration.
func pastTense(before string) bool {
	for word := range words(before[strings.LastIndexAny(before, ".!?\n")+1:]) {
		if len(word) > 4 && strings.HasSuffix(word, "ed") || among(word, "was were had did haven hasn hadn") || baseForms()[word] != "" {
			return true
		}
	}
	return false
}

// bareYear reads the year in "in 2019", but not the amount in "in 2000 steps".
func (p dateParser) bareYear(c cursor) (date, cursor, bool) {
	placed := p.bound || follows(c, "in during since until from between before after year throughout of")
	year, ok := c.digits(4, 4)
	rest := c
	next := rest.peek()
	amount := isLetter(at(c.s, c.i)) || among(next, "ms px rpm mb kb gb people") || len(next) > 3 && strings.HasSuffix(next, "s") && !among(next, "this does plus")
	return date{Period: p.months(year, 1, 12)}, c, ok && placed && isYear(year) && !amount
}
