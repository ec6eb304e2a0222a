package text

import "strings"

// instructionVerbs are what people tell an assistant to keep doing or to stop. "Never give up"
// and "always believe in yourself" are encouragement, so the list is closed.
const instructionVerbs = "use answer reply respond write speak talk call address refer ask check run include add put format " +
	"mention suggest recommend show send cite explain translate start begin end commit push merge deploy test prefer avoid " +
	"provide list summarize summarise confirm verify validate log save store delete remove edit modify change touch create " +
	"generate output print return wrap indent name sign book schedule remind tell give keep make do say share offer specify " +
	"apologize apologise assume skip install import update bring set display highlight convert follow treat double read lint rebase"

// IsDirective reports whether s gives a new standing instruction, such as "from now on,
// answer in French", "never commit to main" or "以后都用中文回答".
func IsDirective(s string) bool {
	s = normal(s)
	for s != "" {
		end := sentenceEnd(s)
		sentence := strings.TrimSpace(s[:end])
		if directsInEnglish(sentence) || HasCJK(sentence) && directsInChinese(sentence) {
			return true
		}
		s = s[end:]
	}
	return false
}

// sentenceEnd returns the index just after the first sentence of a folded text.
func sentenceEnd(s string) int {
	for i, r := range s {
		switch {
		case r == '。':
			return i + len("。")
		case r == '\n', r == '!', r == '?', r == ';', r == '.' && !isAlnum(at(s, i+1)):
			return i + 1
		}
	}
	return len(s)
}

func directsInEnglish(sentence string) bool {
	standing := false
	for _, phrase := range []string{"from now on", "from here on", "from this point", "from today on", "going forward", "moving forward", "henceforth", "in future", "in the future", "for future", "for all future", "by default", "next time", "every time i", "whenever i", "whenever you", "each time i"} {
		standing = standing || strings.Contains(sentence, phrase)
	}
	if strings.Contains(sentence, "from now on") && !strings.HasSuffix(sentence, "?") && !containsPhrase(sentence, "i'll", "i will", "i'm", "i am", "he ", "they ") {
		return true
	}
	for clause := range strings.FieldsFuncSeq(sentence, func(r rune) bool { return r == ',' || r == ':' || r == '—' }) {
		// A later clause with no subject often continues the speaker's own: "I run daily, always start at six".
		opens := standing || strings.HasPrefix(sentence, clause) || !strings.HasPrefix(sentence, "i ")
		if opens && isStandingOrder(cursor{s: strings.TrimLeft(clause, " \t-*>\"'")}, standing) {
			return true
		}
	}
	return false
}

func containsPhrase(s string, phrases ...string) bool {
	for _, phrase := range phrases {
		if i := strings.Index(s, phrase); i >= 0 && !isLetter(at(s, i-1)) {
			return true
		}
	}
	return false
}

// isStandingOrder reads one clause. Standing says that its sentence speaks of all later occasions.
func isStandingOrder(c cursor, standing bool) bool {
	for c.word("please and also but so ok okay oh just now") || c.phrase("from now on", "going forward", "in the future", "in future", "next time", "by default",
		"can you", "could you", "would you", "will you", "i want you to", "i need you to", "i'd like you to", "i would like you to",
		"you should", "you must", "make sure to", "make sure you", "be sure to", "remember to") {
	}
	switch {
	case c.phrase("call me", "address me as", "refer to me as"):
		return !c.word("back when if at on later tomorrow tonight anytime any after before whenever sometime crazy old once in and") && c.peek() != ""
	case c.word("always never"), c.phrase("don't ever", "do not ever"):
		c.word("ever again")
		return isInstruction(c)
	case c.word("stop quit"):
		return c.word("using calling suggesting recommending adding saying apologizing apologising mentioning asking")
	case c.phrase("don't", "do not"):
		standing = standing || containsPhrase(c.rest(), "anymore", "any more", "ever again")
	}
	c.word("only")
	return standing && (isInstruction(c) || c.word("be"))
}

func isInstruction(c cursor) bool {
	if c.phrase("do you", "do we", "do they", "give up", "give in", "say never", "say die", "keep going", "keep pushing", "keep moving", "keep up", "keep it up", "keep your", "keep that",
		"follow your", "do your", "do what", "give it", "put yourself", "make time", "make me", "bring me", "bring a smile", "remind me of", "remind myself", "be afraid") {
		return false
	}
	return c.word(instructionVerbs) || c.word("be") && c.word("concise brief formal polite terse direct explicit verbose specific")
}

func directsInChinese(sentence string) bool {
	const (
		verbs  = "回答 回复 叫我 称呼 使用 用 提醒 推荐 输出 写 说 提 加 翻译 提交 运行 跑 检查 告诉 解释 问我 给我 删 改 发"
		orders = "都 请 一律 别 不要 不许 不准 必须 务必 记得 统一 只 叫我 称呼 用 回答 回复 给我"
	)
	if strings.HasSuffix(sentence, "?") && !containsAny(sentence, "能不能 可以 好吗 行吗") {
		return false
	}
	for clause := range strings.SplitSeq(sentence, ",") {
		c := cursor{s: clause}
		for c.text("请你 请 麻烦你 麻烦 那么 那 还有 另外 记住: 记住 我希望你 希望你 你们 你") {
		}
		if c.text("叫我 称呼我") {
			return !c.text("去 来 怎么 起床 做") && c.rest() != ""
		}
		if c.text("从现在开始 从现在起 从今天开始 从今天起 从今以后 从今往后 今后 以后 往后 下次 每次 每当") {
			// What follows may be in the next clause; "以后我会…" is the speaker's own plan.
			rest := cursor{s: strings.TrimLeft(sentence[strings.Index(sentence, clause)+c.i:], ", ")}
			own := rest.text("我 他 她") && !containsAny(rest.rest(), "你 请")
			return !own && containsAny(rest.rest(), orders) && containsAny(rest.rest(), verbs) && !containsAny(rest.rest(), "随时 都会 都能 都觉得 都很 都可以")
		}
		if c.text("永远不要 永远别 永远都 永远 始终 一律 总是要 务必 千万不要 千万别 绝对不要 不要再 别再 任何时候都") && containsAny(clip(c.rest(), 18), verbs) {
			return true
		}
	}
	return false
}
