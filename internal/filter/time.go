package filter

import (
	"strings"
	"time"

	"github.com/loci/loci/internal/text"
)

// span is an instant or a whole day, in microseconds, both ends included.
type span struct{ first, last int64 }

func (s span) compare(t int64) int {
	switch {
	case t < s.first:
		return -1
	case t > s.last:
		return 1
	}
	return 0
}

// parseTime reads an ISO 8601 date, or a date and time. It picks the layout by shape,
// because a failed parse allocates and this runs on stored values.
func parseTime(s string, zone *time.Location) (time.Time, bool) {
	const date, minutes = len(time.DateOnly), len("2006-01-02T15:04")
	if len(s) < date || s[4] != '-' || s[7] != '-' || len(s) > date && len(s) < minutes {
		return time.Time{}, false
	}
	day, err := time.Parse(time.DateOnly, s[:date])
	if err != nil || len(s) == date {
		return text.Day(day.Year(), day.Month(), day.Day(), zone).From, err == nil
	}
	clock, offset := s[date+1:], ""
	if i := strings.IndexAny(clock, "Z+-"); i >= 0 {
		clock, offset = clock[:i], clock[i:]
	}
	layout := time.TimeOnly
	if len(clock) == len("15:04") {
		layout = "15:04"
	}
	t, err := time.Parse(layout, clock)
	if err != nil || s[date] != 'T' && s[date] != ' ' {
		return time.Time{}, false
	}
	east := 0
	if offset != "" {
		zone = time.UTC
	}
	if offset != "" && offset != "Z" {
		layouts := [...]string{2: "15", 4: "1504", 5: "15:04", 6: ""}
		shift, err := time.Parse(layouts[min(len(offset)-1, 6)], offset[1:])
		if err != nil || len(offset) == 1 {
			return time.Time{}, false
		}
		if east = 60*shift.Hour() + shift.Minute(); offset[0] == '-' {
			east = -east
		}
	}
	return time.Date(day.Year(), day.Month(), day.Day(), t.Hour(), t.Minute()-east, t.Second(), t.Nanosecond(), zone), true
}

// parseSpan reads an operand: a date stands for its whole day.
func parseSpan(s string, zone *time.Location) (span, bool) {
	t, ok := parseTime(s, zone)
	if ok && len(s) == len(time.DateOnly) {
		return span{t.UnixMicro(), text.Day(t.Year(), t.Month(), t.Day(), zone).To.UnixMicro() - 1}, true
	}
	return span{t.UnixMicro(), t.UnixMicro()}, ok
}
