package text

import "slices"

// anchor reads the date that another phrase hangs on.
func (p dateParser) anchor(c *cursor) (date, bool) {
	p.bound = true
	if c.word("the") {
		if rest := *c; rest.word("week month year") && !rest.word("before after") {
			return date{Period: p.calendar(readUnit(c), 0)}, true
		}
	}
	return p.date(c)
}

// partOf reads "early May", "the end of last year" and "the first week of May".
func (p dateParser) partOf(c cursor) (date, cursor, bool) {
	if third := slices.IndexFunc([]string{"early beginning start", "mid middle", "late end"}, c.word); third >= 0 {
		c.word("of in")
		d, ok := p.anchor(&c)
		if ok {
			d.Period = p.part(d.Period, third, 3)
		}
		return d, c, ok
	}
	nth := slices.IndexFunc([]string{"first", "second", "third", "fourth", "last final"}, c.word)
	if nth < 0 {
		n, ordinal, _ := readDay(&c)
		if nth = n - 1; !ordinal || n > 4 {
			return date{}, c, false
		}
	}
	fromEnd := nth == 4
	count := max(1, numberWord(c.peek()))
	if count > 1 {
		c.take()
	}
	what := c.peek()
	if what != "of" {
		c.take()
	}
	if !c.word("of in") {
		return date{}, c, false
	}
	d, ok := p.anchor(&c)
	if !ok {
		return d, c, false
	}
	from, length, stride := d.From, 1, 7
	if fromEnd {
		from = d.To
	}
	switch weekday := weekdayNumber(what); {
	case what == "half":
		d.Period = p.part(d.Period, min(nth, 1), 2)
		return d, c, true
	case what == "quarter":
		d.Period = p.part(d.Period, min(nth, 3), 4)
		return d, c, true
	case what == "week" || what == "weeks":
		length, stride = 7*count, 7*count
	case what == "day" || what == "days" || what == "of":
		length, stride = count, count
	case what == "weekend":
		weekday, length = 5, 2
		fallthrough
	case weekday >= 0:
		from = days(from, (weekday-sinceMonday(from)+7)%7, 1).From
	default:
		return d, c, false
	}
	if fromEnd {
		nth = -1
	}
	d.Period = days(from, nth*stride, length)
	return d, c, true
}

// beforeOrAfter reads "the day before yesterday", "the Friday before 7 May" and "two weeks after 1 June".
func (p dateParser) beforeOrAfter(c cursor) (date, cursor, bool) {
	c.word("last")
	fewest, most, counted := readCount(&c)
	what := c.peek()
	u := readUnit(&c)
	weekday, length := weekdayNumber(what), 1
	switch {
	case what == "night":
		u = dayUnit
		c.take()
	case what == "weekend":
		weekday, length = 5, 2
		c.take()
	case weekday >= 0:
		c.take()
	case u == noUnit:
		return date{}, c, false
	}
	which, sign := last, -1
	if c.word("after") {
		which, sign = next, 1
	} else if !c.word("before") && !c.phrase("prior to") {
		if what == "week" && !counted && c.word("of") {
			d, ok := p.anchor(&c)
			p.today = d.From
			return date{Period: p.calendar(weekUnit, 0)}, c, ok && d.To.Equal(dayOf(d.From).To)
		}
		return date{}, c, false
	}
	d, ok := p.anchor(&c)
	if !ok {
		return date{Period: p.calendar(u, 2*sign)}, c, u != noUnit && c.word("last next")
	}
	if p.today = d.From; sign > 0 {
		p.today = days(d.To, -1, 1).From
	}
	switch {
	case weekday >= 0:
		d, ok = p.weekly(which, weekday, length)
	case u == weekUnit && !counted:
		d = date{Period: days(p.today, 4*sign-3, 7)}
	default:
		d = date{Period: p.away(u, sign*fewest, sign*most)}
	}
	return d, c, ok
}
