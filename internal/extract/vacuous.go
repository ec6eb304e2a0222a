package extract

import (
	"slices"
	"strings"
	"sync"
)

// What a fact says when it reports the chat itself, or nothing at all.
const (
	emptyWords = `a an the this that it its they them their he she his her i is are was were be been has have had
		and or but to of for on in at with about by from as some something anything things thing any no not none nothing n
		user users s assistant ai bot person someone speaker conversation chat message messages reply response question questions
		asked asks ask asking said says say told mentioned mentions replied responded answered answer stated shared sent made talked spoke discussed
		greeted greets greeting greetings hello hi hey thanked thanks thank you goodbye bye ok okay yes acknowledged agreed confirmed expressed gratitude
		wants wanted needs needed requested request seeking looking interested help helped assistance offered provided provide
		information info details topic topics various general new relevant found fact facts started began engaged having continue know more unknown null`
	emptyChinese = `用户 助手 对话 聊天 消息 问题 询问 提问 提出 回答 回复 表示 表达 提到 打招呼 问好 问候 你好 感谢 谢谢 再见 好的 同意 确认
		想要 需要 请求 寻求 帮助 提供 信息 内容 相关 一些 一个 事情 东西 没有 进行 开始 了解 打 招呼 问 说 想 向 和 与 跟 对 的 了 个 在 无`
)

var (
	emptyWordList     = sync.OnceValue(func() []string { return strings.Fields(emptyWords) })
	withoutEmptyHanzi = sync.OnceValue(func() *strings.Replacer {
		var pairs []string
		for phrase := range strings.FieldsSeq(emptyChinese) {
			pairs = append(pairs, phrase, " ")
		}
		return strings.NewReplacer(pairs...)
	})
)

// Vacuous reports whether a fact says nothing, like "The user asked a question".
func Vacuous(fact string) bool {
	fact = strings.ToLower(withoutEmptyHanzi().Replace(fact))
	for word := range strings.FieldsFuncSeq(fact, func(r rune) bool { return !isWordy(r) }) {
		if !slices.Contains(emptyWordList(), word) {
			return false
		}
	}
	return true
}
