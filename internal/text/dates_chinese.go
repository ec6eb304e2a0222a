package text

import (
	"strings"
	"unicode/utf8"
)

const hanDigits = "〇 一 二 三 四 五 六 七 八 九"

// chinese reads one Chinese date phrase. The caller restores the cursor on failure.
func (p dateParser) chinese(c *cursor) (date, bool) {
	first, _ := utf8.DecodeRuneInString(c.s[c.next():])
	if !isDigit(at(c.s, c.next())) && !strings.ContainsRune("今昨前明后後大去上下这這本周週星礼最过近半几一二两三四五六七八九十春夏秋冬年月", first) {
		return date{}, false
	}
	before, _ := utf8.DecodeLastRuneInString(c.s[:c.i])
	if startsInsideWord(before, first) {
		return date{}, false
	}
	for _, read := range [...]func(dateParser, cursor) (date, cursor, bool){
		dateParser.hanCounted, dateParser.hanDay, dateParser.hanWeek, dateParser.hanCalendar,
	} {
		if d, end, ok := read(p, *c); ok {
			*c = end
			return d, true
		}
	}
	return date{}, false
}

// startsInsideWord catches the 前天 in 目前天气 and the 周一 in 一周一次, and recurring days such as 每周六.
func startsInsideWord(before, first rune) bool {
	owners := "每"
	switch first {
	case '前':
		owners = "以之目提从当眼面"
	case '后':
		owners = "以之然最随此今落"
	case '今':
		owners = "如至当"
	case '明':
		owners = "聪证发文透"
	case '去':
		owners = "过失"
	case '上':
		owners = "马晚早加"
	case '下':
		owners = "一剩"
	case '周', '星', '礼', '年', '月':
		owners = "每一两二三四五六七八九十几个0123456789"
	case '一', '二', '三', '四', '五', '六', '七', '八', '九', '十':
		owners = "每第一二三四五六七八九十百千"
	}
	return strings.ContainsRune(owners, before)
}

// readHanNumber reads up to three digits, or a Chinese number below 100.
func readHanNumber(c *cursor) (int, bool) {
	if n, ok := c.digits(1, 3); ok {
		return n, true
	}
	if c.text("两 兩") {
		return 2, true
	}
	n := c.pick(hanDigits)
	if c.text("十") {
		return 10*max(n, 1) + max(c.pick(hanDigits), 0), true
	}
	return n, n > 0
}

// readHanAmount reads 三天, 两个星期, 几个月 and 半年.
func readHanAmount(c *cursor) (u unit, fewest, most int) {
	switch {
	case c.text("半年"):
		return monthUnit, 6, 6
	case c.text("半个月"):
		return weekUnit, 2, 2
	case c.text("几"):
		fewest, most = 2, 5
	default:
		n, ok := readHanNumber(c)
		if !ok {
			return noUnit, 0, 0
		}
		fewest, most = n, n
	}
	units := [...]unit{noUnit, dayUnit, weekUnit, weekUnit, weekUnit, weekUnit, weekUnit, weekUnit, monthUnit, monthUnit, yearUnit}
	return units[c.pick("天 周 週 星期 礼拜 个星期 个礼拜 个月 個月 年")+1], fewest, most
}

// hanCounted reads 三天前, 两周后, 最近三个月 and 前几天.
func (p dateParser) hanCounted(c cursor) (date, cursor, bool) {
	if c.text("前几天 前两天") {
		return date{Period: p.away(dayUnit, -5, -1)}, c, true
	}
	recent := c.text("最近 过去的 过去 近 这")
	u, fewest, most := readHanAmount(&c)
	switch {
	case u == noUnit:
	case recent:
		return date{Period: p.within(u, -most)}, c, true
	case c.text("前 以前 之前"):
		return date{Period: p.away(u, -most, -fewest)}, c, true
	case c.text("后 後 以后 之后"):
		return date{Period: p.away(u, fewest, most)}, c, true
	}
	return date{}, c, false
}

func (p dateParser) hanDay(c cursor) (date, cursor, bool) {
	for i, names := range [...]string{"大前天", "前天 前晚 一昨日", "昨天 昨日 昨晚 昨夜", "今天 今日 今晚 今早 今夜", "明天 明日 明晚 明早", "后天 後天", "大后天"} {
		if c.text(names) {
			return date{Period: days(p.today, i-3, 1)}, c, true
		}
	}
	return date{}, c, false
}

// readHanShift reads the 上, 这 or 下 before a week or a month.
func readHanShift(c *cursor) (shift int, said bool) {
	i := c.pick("上上 下下 上 下 这 這 本")
	if i < 0 {
		return 0, false
	}
	c.text("个 個")
	return [...]int{-2, 2, -1, 1, 0, 0, 0}[i], true
}

// hanWeek reads 上周, 上周五, 这个周末 and 星期三.
func (p dateParser) hanWeek(c cursor) (date, cursor, bool) {
	shift, said := readHanShift(&c)
	if !c.text("周 週 星期 礼拜") {
		return date{}, c, false
	}
	week := p.calendar(weekUnit, shift)
	rest := c
	i := rest.pick("一 二 三 四 五 六 日 天 末")
	if after := rest; i < 0 || i == 0 && after.text("直 共 般 定") || i == 7 && after.text("气 天") {
		return date{Period: week}, c, said
	}
	weekday, length := min(i, 6), 1
	if i == 8 {
		weekday, length = 5, 2
	}
	if said {
		return date{Period: days(week.From, weekday, length)}, rest, true
	}
	d, ok := p.weekly(unsaid, weekday, length)
	return d, rest, ok
}

// readHanYear reads 2023年, 二〇二三年 and 去年, and returns 0 if there is no year.
func (p dateParser) readHanYear(c *cursor) int {
	if i := c.pick("大前年 前年 去年 今年 明年 后年"); i >= 0 {
		return p.today.Year() + i - 3
	}
	rest := *c
	year, ok := rest.digits(4, 4)
	for n := 0; !ok && n < 4; n++ {
		digit := rest.pick(hanDigits + " 零")
		if digit < 0 {
			return 0
		}
		year = year*10 + digit%10
	}
	if !isYear(year) || !rest.text("年") {
		return 0
	}
	*c = rest
	return year
}

// readHanField reads a number and the character that says what it counts. It returns 0 if they are not there.
func readHanField(c *cursor, names string) int {
	rest := *c
	rest.text("的")
	if n, ok := readHanNumber(&rest); ok && rest.text(names) {
		*c = rest
		return n
	}
	return 0
}

// hanCalendar reads a year, a month and a day, any of which may be missing, and then a part such as 初 or 下旬.
func (p dateParser) hanCalendar(c cursor) (date, cursor, bool) {
	year, month := p.readHanYear(&c), 0
	if rest := c; year == 0 {
		if shift, said := readHanShift(&rest); said && rest.text("月") {
			from := p.calendar(monthUnit, shift).From
			year, month, c = from.Year(), int(from.Month()), rest
		}
	}
	if month == 0 {
		month = readHanField(&c, "月份 月")
	}
	var d date
	var ok bool
	rest := c
	rest.text("的")
	if month != 0 {
		day := readHanField(&c, "日 号 號")
		if d, ok = p.yearly(unsaid, year, month, 1, day); day != 0 || !ok {
			if rest = c; ok && rest.text("到 至 - ~") {
				if lastDay := readHanField(&rest, "日 号 號"); lastDay > day && lastDay <= 31 {
					d.To, c = days(d.From, lastDay-day, 1).To, rest
				}
			}
			return d, c, ok
		}
	} else if i := rest.pick("春天 夏天 秋天 冬天 春季 夏季 秋季 冬季"); i >= 0 {
		d, ok = p.yearly(unsaid, year, 3+3*(i%4), 3, 0)
		return d, rest, ok && year != 0
	} else if i := rest.pick("上半年 下半年"); i >= 0 {
		d, ok = p.yearly(unsaid, year, 1+6*i, 6, 0)
		return d, rest, ok
	} else if year != 0 {
		d.Period = p.months(year, 1, 12)
	} else if i := c.pick("年 月"); i >= 0 && (strings.HasPrefix(c.rest(), "初") || strings.HasPrefix(c.rest(), "底")) {
		d.Period = p.calendar([...]unit{yearUnit, monthUnit}[i], 0)
	} else {
		return d, c, false
	}
	rest = c
	rest.text("年 月")
	for third, names := range [...]string{"初 上旬", "中旬", "底 末 下旬"} {
		if rest.text(names) {
			d.Period, c = p.part(d.Period, third, 3), rest
			break
		}
	}
	return d, c, true
}
