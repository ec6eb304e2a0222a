package text

import (
	"iter"
	"strings"
	"unicode/utf8"
)

// normal is the form in which cues are matched.
func normal(s string) string { return lowerASCII(fold(s)) }

// words yields the runs of ASCII letters in s, each with a cursor just after it.
func words(s string) iter.Seq2[string, cursor] {
	return func(yield func(string, cursor) bool) {
		for i := 0; i < len(s); i++ {
			if end := skip(s, i, isLetter); end > i {
				if !yield(s[i:end], cursor{s, end}) {
					return
				}
				i = end
			}
		}
	}
}

// FirstPerson reports whether the speaker of s refers to themselves.
func FirstPerson(s string) bool {
	for word, after := range words(s) {
		if word == "US" || len(word) > len("ourselves") || strings.HasPrefix(after.rest(), ".e.") || at(s, after.i) == '/' {
			continue
		}
		switch lowerASCII(word) {
		case "i", "me", "my", "mine", "myself", "we", "us", "our", "ours", "ourselves":
			return true
		}
	}
	return containsAny(s, "我 咱 俺 本人")
}

// Asks reports whether s holds a question, with or without a question mark.
func Asks(s string) bool {
	for i := range len(s) {
		// A "?" inside a URL or before "." is code.
		if next := at(s, i+1); s[i] == '?' && (!isAlnum(next) && next != '.' || at(s, i-1) >= utf8.RuneSelf) {
			return true
		}
	}
	if containsAny(s, "？ ؟") {
		return true
	}
	s = strings.TrimSpace(s)
	if last, _ := utf8.DecodeLastRuneInString(s); strings.ContainsRune(".!。！", last) {
		return strings.HasSuffix(s, "吗。")
	}
	if HasCJK(s) {
		last := s[strings.LastIndexAny(s, "。！，,\n")+1:]
		return strings.HasSuffix(last, "吗") || !containsAny(last, "没什么 都 不怎么 知道 不管 无论") &&
			containsAny(last, "什么 怎么 哪 谁 多少 多久 几点 是不是 有没有 能不能 要不要 如何 请问")
	}
	c := cursor{s: normal(clip(s, 64))}
	const auxiliaries = "do does did is are was were can could would will should have has"
	if c.word("what when where which who why how") {
		return c.word(auxiliaries+" many much long often about") || c.text("'s")
	}
	return c.word(auxiliaries) && c.word("i you we he she they there")
}

// AsksWhen reports whether a query asks for a time, a date or a duration.
func AsksWhen(query string) bool {
	s := normal(query)
	for word, c := range words(s) {
		switch word {
		case "when":
			// "When I travel, what do I pack?" uses the word only to set a scene.
			opens := strings.TrimSpace(s[:c.i-len(word)]) == ""
			if c.word("did do does is was were are will would has have had should can exactly") || c.text("'s") || c.text("?") ||
				c.rest() == "" || opens && !strings.Contains(s, ",") || endsWithWord(s[:c.i-len(word)], "remember recall know me since") {
				return true
			}
		case "what", "which":
			if c.word("is was") || c.text("'s") {
				c.word("the")
			}
			if c.word("time date day days week weekend month year season deadline") {
				return true
			}
		case "how":
			if c.word("long recently soon") || c.word("many") && c.word("hours days weeks months years") {
				return true
			}
		}
	}
	return containsAny(s, "什么时候 啥时候 什么时间 何时 哪天 哪一天 哪年 哪一年 哪个月 哪一周 几月 几号 几点 星期几 周几 礼拜几 多久 多长时间 多少天 多少年 什么日子")
}

// endsWithWord reports whether the last word of s is in list.
func endsWithWord(s, list string) bool {
	s = strings.TrimRight(s, " -")
	i := len(s)
	for i > 0 && isLetter(s[i-1]) {
		i--
	}
	return among(s[i:], list)
}

// AsksAboutAssistant reports whether a query is about what the assistant said or did earlier.
// A fresh request, such as "can you recommend a film", is not.
func AsksAboutAssistant(query string) bool {
	const (
		past = "said told recommended suggested mentioned gave given advised proposed explained wrote written listed provided " +
			"showed shown shared described promised answered offered outlined sent made created generated drafted taught helped"
		present = "say tell recommend suggest mention give advise propose explain write list provide show share describe " +
			"promise answer offer outline send make create generate draft teach come help"
		adverbs = "ve d had have has just once previously earlier already also first last originally ever"
	)
	s := normal(query)
	for word, c := range words(s) {
		switch word {
		case "you", "assistant":
			before := strings.TrimSuffix(s[:c.i-len(word)], "the ")
			c.text("'")
			for c.word(adverbs) {
			}
			if c.word(past) || endsWithWord(before, "did") && c.word(present) {
				return true
			}
		case "your":
			c.word("earlier previous last first original")
			if c.word("advice answer answers suggestion suggestions recommendation recommendations reply response explanation tips") {
				return true
			}
		}
	}
	for _, you := range []string{"你", "您", "助手"} {
		for rest := s; ; {
			_, after, found := strings.Cut(rest, you)
			if rest = after; !found {
				break
			}
			c := cursor{s: after}
			earlier := c.text("之前 以前 上次 上回 曾经 曾 当时 刚才 昨天 那天 那次")
			c.text("给我 向我 跟我 和我 对我 为我 帮我")
			if c.text("的建议 的推荐 的回答 给的 给过") ||
				c.text("推荐 建议 提到 告诉我 告诉 介绍 分享 回答 答应 提供 说 提 讲 写 教我 教") && (earlier || c.text("过 了 的")) {
				return true
			}
		}
	}
	return false
}
