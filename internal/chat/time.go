package chat

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/loci/loci/memory"
)

const timeHint = "write it as 2024-05-31, 2024-05-31T14:30:00+02:00 or Unix seconds"

// Time reads a time that a user gave: Unix seconds or milliseconds as a number
// or a string, RFC 3339, a date, or a date and time with no offset, which are in
// zone (local if nil). An explicit offset becomes the result's Location. Nil and
// the empty string give the zero time.
func Time(value any, zone *time.Location) (time.Time, error) {
	switch v := value.(type) {
	case nil:
		return time.Time{}, nil
	case time.Time:
		return v, nil
	case int:
		return unix(float64(v))
	case int64:
		return unix(float64(v))
	case float64:
		return unix(v)
	case json.Number:
		if n, err := v.Float64(); err == nil {
			return unix(n)
		}
	case json.RawMessage:
		var decoded any
		if len(v) == 0 || json.Unmarshal(v, &decoded) == nil {
			return Time(decoded, zone)
		}
	case string:
		return written(strings.Join(strings.Fields(v), " "), cmp.Or(zone, time.Local))
	}
	return time.Time{}, memory.Invalidf("cannot read %.60s as a time: %s", fmt.Sprint(value), timeHint)
}

// unix reads a count since 1970. Its size gives its unit: 1e11 seconds would be the year 5138.
func unix(count float64) (time.Time, error) {
	micros := count * 1e6
	for _, limit := range []float64{1e11, 1e14, 1e17} {
		if math.Abs(count) >= limit {
			micros /= 1e3
		}
	}
	const latest = 1e17
	if !(micros > -latest/2 && micros < latest) {
		return time.Time{}, memory.Invalidf("the time %v is out of range: %s", count, timeHint)
	}
	return time.UnixMicro(int64(math.Round(micros))).UTC(), nil
}

var (
	numericDate = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d{1,2}[/.-]\d{1,2}[/.-]\d{2,4}\b`) })

	// Go reads a fraction of a second after any layout's seconds.
	layouts = sync.OnceValues(func() (naive, offset []string) {
		clocks := []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM", "3:04PM"}
		for _, date := range []string{"2006-1-2", "2006/1/2", "2006.1.2", "2006年1月2日", "2 January 2006", "2 Jan 2006", "2-Jan-2006",
			"January 2, 2006", "Jan 2, 2006", "Mon, 2 Jan 2006"} {
			naive = append(naive, date)
			for _, clock := range clocks {
				naive = append(naive, date+"T"+clock, date+" "+clock)
			}
		}
		for _, layout := range []string{"2006-1-2T15:04:05", "2006-1-2 15:04:05", "2006-1-2T15:04", "2006-1-2 15:04", "20060102T150405", "Mon, 2 Jan 2006 15:04:05"} {
			for _, zone := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT"} {
				offset = append(offset, layout+zone)
			}
		}
		return append(naive, "20060102T150405", "20060102"), offset
	})
)

func written(s string, zone *time.Location) (time.Time, error) {
	if s == "" {
		return time.Time{}, nil
	}
	// A small number is more likely a year, a compact date or a spreadsheet's day than a time in 1970.
	if count, err := strconv.ParseFloat(s, 64); err == nil && (math.Abs(count) >= 1e8 || count == 0) {
		return unix(count)
	}
	upper := strings.ToUpper(s)
	naive, offset := layouts()
	for _, layout := range offset {
		if t, err := time.ParseInLocation(layout, upper, time.UTC); err == nil {
			return t, nil
		}
	}
	for _, layout := range naive {
		if t, err := time.ParseInLocation(layout, upper, zone); err == nil {
			return t, nil
		}
	}
	if numericDate().MatchString(s) {
		return time.Time{}, memory.Invalidf("the date %.60q is ambiguous, since day and month come in either order: %s", s, timeHint)
	}
	return time.Time{}, memory.Invalidf("cannot read %.60q as a time: %s", s, timeHint)
}
