package text

import "time"

type unit int

const (
	noUnit unit = iota
	dayUnit
	weekUnit
	monthUnit
	quarterUnit
	yearUnit
)

// midnight returns the first instant of a day. Where clocks skip midnight, time.Date may land on the day before.
func midnight(year int, month time.Month, day int, zone *time.Location) time.Time {
	t := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if t.Hour() == 23 {
		return t.Add(time.Hour)
	}
	return t
}

// Day returns a calendar day in a zone, however long a change of clocks makes it.
func Day(year int, month time.Month, day int, zone *time.Location) Period {
	return Period{midnight(year, month, day, zone), midnight(year, month, day+1, zone)}
}

// days returns n whole days, starting offset days after t's.
func days(t time.Time, offset, n int) Period {
	y, m, d := t.Date()
	return Period{midnight(y, m, d+offset, t.Location()), midnight(y, m, d+offset+n, t.Location())}
}

func dayOf(t time.Time) Period { return days(t, 0, 1) }

// sinceMonday is 0 on a Monday and 6 on a Sunday.
func sinceMonday(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }

func (p dateParser) months(year, month, n int) Period {
	zone := p.today.Location()
	return Period{midnight(year, time.Month(month), 1, zone), midnight(year, time.Month(month+n), 1, zone)}
}

// day returns a calendar day, and whether it exists.
func (p dateParser) day(year, month, day int) (Period, bool) {
	t := midnight(year, time.Month(month), day, p.today.Location())
	return dayOf(t), int(t.Month()) == month && t.Day() == day
}

// calendar returns the day, week, month, quarter or year that lies n of them from the current one.
func (p dateParser) calendar(u unit, n int) Period {
	year, month := p.today.Year(), int(p.today.Month())
	switch u {
	case weekUnit:
		return days(p.today, 7*n-sinceMonday(p.today), 7)
	case monthUnit:
		return p.months(year, month+n, 1)
	case quarterUnit:
		return p.months(year, month-(month-1)%3+3*n, 3)
	case yearUnit:
		return p.months(year+n, 1, 12)
	}
	return days(p.today, n, 1)
}

// away returns the time between from and to units from today. "Two weeks ago" is the seven days around that day.
func (p dateParser) away(u unit, from, to int) Period {
	from, to = min(from, to), max(from, to)
	if u == weekUnit {
		return days(p.today, 7*from-3, 7*(to-from+1))
	}
	return Period{p.calendar(u, from).From, p.calendar(u, to).To}
}

// within returns the n units that end today, or that start today if n is positive.
func (p dateParser) within(u unit, n int) Period {
	var other time.Time
	switch u {
	case dayUnit:
		other = days(p.today, n, 1).From
	case weekUnit:
		other = days(p.today, 7*n, 1).From
	default:
		other = p.today.AddDate(0, n*[...]int{monthUnit: 1, quarterUnit: 3, yearUnit: 12}[u], 0)
	}
	if n < 0 {
		return Period{other, dayOf(p.today).To}
	}
	return Period{p.today, dayOf(other).To}
}

// direction says which occurrence of a recurring period is meant.
type direction int

const (
	unsaid direction = iota
	last             // the latest that is over
	this             // the one of the current week or year
	next             // the first that has not begun
)

// occurrence picks from a recurring period, where nth(0) is that of the current week or year.
func (p dateParser) occurrence(which direction, nth func(n int) (Period, bool)) (date, bool) {
	if which == this {
		period, ok := nth(0)
		return date{Period: period}, ok
	}
	step := -1
	if which == next || which == unsaid && p.ahead {
		step = 1
	}
	// Eight years is the longest wait for a 29 February.
	for n := -step; n*step <= 8; n += step {
		period, ok := nth(n)
		begun, over := !period.From.After(p.today), !period.To.After(p.today)
		if ok && (which == last && over || which == next && !begun || which == unsaid && (step < 0 && begun || step > 0 && !over)) {
			return date{Period: period, floating: which == unsaid}, true
		}
	}
	return date{}, false
}

// weekly resolves n days from a weekday, where Monday is 0.
func (p dateParser) weekly(which direction, weekday, n int) (date, bool) {
	return p.occurrence(which, func(weeks int) (Period, bool) {
		return days(p.today, 7*weeks+weekday-sinceMonday(p.today), n), true
	})
}

// yearly resolves n months from a month, or one day of it if day is not 0. Year is 0 when none was given.
func (p dateParser) yearly(which direction, year, month, n, day int) (date, bool) {
	in := func(year int) (Period, bool) {
		if day != 0 {
			return p.day(year, month, day)
		}
		return p.months(year, month, n), month >= 1 && month <= 12
	}
	if year != 0 {
		period, ok := in(year)
		return date{Period: period}, ok
	}
	current := p.today.Year()
	if month+n > 13 && p.today.Month() < time.March {
		current-- // this winter began last year
	}
	return p.occurrence(which, func(years int) (Period, bool) { return in(current + years) })
}

// part returns the nth of so many equal parts of a period, in whole days or, of a year, whole months.
func (p dateParser) part(whole Period, nth, parts int) Period {
	length := int(whole.To.Sub(whole.From).Round(24*time.Hour) / (24 * time.Hour))
	if length >= 365 && length <= 366 {
		return p.months(whole.From.Year(), int(whole.From.Month())+nth*12/parts, 12/parts)
	}
	from := length * nth / parts
	return days(whole.From, from, max(1, length*(nth+1)/parts-from))
}
