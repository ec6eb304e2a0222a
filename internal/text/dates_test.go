package text

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

// show writes periods as first..last day, or as one day.
func show(periods []Period) string {
	var out []string
	for _, p := range periods {
		s := p.From.Format(time.DateOnly)
		if last := p.To.Add(-time.Second).Format(time.DateOnly); last != s {
			s += ".." + last
		}
		out = append(out, s)
	}
	return strings.Join(out, " ")
}

func TestDates(t *testing.T) {
	wednesday := time.Date(2023, time.July, 12, 15, 0, 0, 0, time.UTC)
	for want, inputs := range map[string][]string{
		"2023-05-07": {"7 May 2023", "on May 7th, 2023", "the 7th of May", "2023-05-07", "2023-05-07T10:00:00Z", "2023/5/7", "7.5.2023", "May 7",
			"on 7 may", "Sunday, 7 May", "07-May-2023", "2023年5月7日", "５月７号", "二〇二三年五月七日", "今年5月7日", "the first Sunday of May", "在2023-05-07那天"},
		"2023-05-07 2023-07-05":  {"5/7/2023"},
		"2023-05-25":             {"25/5/2023", "5/25/2023", "五月二十五日"},
		"2023-05-01..2023-05-31": {"May 2023", "in May", "in may", "last May", "May, 2023", "2023-05", "two months ago", "上上个月", "五月份", "两个月前"},
		"2023-06-01..2023-06-30": {"in June", "last month", "上个月"},
		"2022-12-01..2022-12-31": {"in December", "Dec. 2022", "December last year", "12月"},
		"2023-12-01..2023-12-31": {"I will go in December", "next December", "this December", "我打算12月去"},
		"2022-03-01..2022-03-31": {"去年三月", "去年的3月", "March of 2022"},
		"2023-07-11":             {"yesterday", "last night", "昨天", "昨晚", "on Tuesday", "周二"},
		"2023-07-10":             {"the day before yesterday", "two days ago", "前天", "两天前", "last Monday", "这周一"},
		"2023-07-12":             {"today", "this morning", "今天"},
		"2023-07-14":             {"day after tomorrow", "in 2 days", "this Friday", "next Friday", "I'll call on Friday", "后天", "本周五"},
		"2023-07-07":             {"last Friday", "on Friday", "上周五", "上个星期五", "Friday last week", "the Friday before 12 July 2023"},
		"2023-07-03..2023-07-09": {"last week", "上周", "上周天气很好", "the week of July 5"},
		"2023-07-08..2023-07-09": {"last weekend", "over the weekend", "上周末", "last weekend before July 11, 2023"},
		"2023-07-15..2023-07-16": {"this weekend", "这个周末"},
		"2023-06-25..2023-07-01": {"two weeks ago", "2 weeks back", "两周前"},
		"2023-07-07..2023-07-10": {"a few days ago"},
		"2023-07-05..2023-07-12": {"in the past week", "the last 7 days", "最近一周", "过去七天"},
		"2022-06-01..2022-08-31": {"last summer", "summer of 2022", "去年夏天"},
		"2022-12-01..2023-02-28": {"last winter"},
		"2022-01-01..2022-12-31": {"last year", "in 2022", "a year ago", "去年", "2022年"},
		"2023-05-01..2023-05-07": {"first week of May", "the 1st week of May 2023"},
		"2023-05-25..2023-05-31": {"the last week of May"},
		"2023-05-01..2023-05-10": {"early May", "the beginning of May", "五月初", "5月上旬"},
		"2023-05-11..2023-05-20": {"mid-May", "5月中旬"},
		"2022-09-01..2022-12-31": {"the end of last year", "late 2022", "去年年底"},
		"2023-01-01..2023-06-30": {"the first half of 2023", "今年上半年"},
		"2023-01-01..2023-03-31": {"Q1 2023", "from January to March", "1月到3月"},
		"2021-08-11..2021-08-15": {"between August 11 and August 15 2021", "August 11-15, 2021", "11 to 15 August 2021", "2021年8月11日到8月15日", "2021年8月11日至15日"},
		"2020-02-29":             {"February 29"},
		"2023-06-11":             {"上个月11号"},
		"": {"you may go", "May I come in?", "this may help", "these 5 may fail", "we march on", "April and June are sisters", "August's dog", "I fall over",
			"in Spring Boot", "in 2000 steps", "port 2023", "v1.2.2023.4", "2023-13-45", "2023-02-31", "I finished it in 3 days", "every Friday",
			"my last day at work", "the last week of my life", "目前天气很好", "然后天黑了", "一周一次", "每周六", "三个月", "以前年轻的时候", "周杰伦", "十分好"},
	} {
		for _, input := range inputs {
			if got := show(Dates(input, wednesday)); got != want {
				t.Errorf("Dates(%q) = %q, want %q", input, got, want)
			}
		}
	}
}

func TestDatesFollowTheZone(t *testing.T) {
	for _, c := range []struct {
		zone, now, from string
		hours           float64
	}{
		{"Asia/Shanghai", "2022-02-28T17:00:00Z", "2022-02-28T00:00:00+08:00", 24},
		{"America/New_York", "2023-03-13T12:00:00Z", "2023-03-12T00:00:00-05:00", 23},
		{"America/Sao_Paulo", "2018-11-05T12:00:00Z", "2018-11-04T01:00:00-02:00", 23}, // that day had no midnight
	} {
		zone, err := time.LoadLocation(c.zone)
		now, err2 := time.Parse(time.RFC3339, c.now)
		if err != nil || err2 != nil {
			t.Fatal(err, err2)
		}
		p := Dates("I sold the boat yesterday", now.In(zone))[0]
		if p.From.Format(time.RFC3339) != c.from || p.To.Sub(p.From).Hours() != c.hours {
			t.Errorf("%s: yesterday is %v", c.zone, p)
		}
	}
}
