package text

import "testing"

func checkCue(t *testing.T, cue func(string) bool, yes, no []string) {
	t.Helper()
	for _, s := range yes {
		if !cue(s) {
			t.Errorf("missed %q", s)
		}
	}
	for _, s := range no {
		if cue(s) {
			t.Errorf("wrongly found in %q", s)
		}
	}
}

func TestHasTimePhrase(t *testing.T) {
	checkCue(t, HasTimePhrase,
		[]string{"I went last Friday", "ages ago", "for about 3 years", "the other day", "at 5pm", "since 2019", "我昨天去了", "最近很忙"},
		[]string{"I may like tea", "for a friend", "look at 5 options", "我喜欢茶", ""})
}

func TestAsksWhen(t *testing.T) {
	checkCue(t, AsksWhen,
		[]string{"When did Ana move?", "when ana moved", "In which month was the trip?", "How long has she had it?", "how many days between them", "Do you know when I left?", "我什么时候去的杭州", "哪天开会"},
		[]string{"What did she see when she travelled?", "When I travel, what do I pack?", "How many cats?", "我喜欢什么"})
}

func TestFirstPerson(t *testing.T) {
	checkCue(t, FirstPerson, []string{"I’m here", "that is my dog", "We left", "我喜欢茶"}, []string{"The US is big", "disk I/O, i.e. slow", "她喜欢茶"})
}

func TestAsks(t *testing.T) {
	checkCue(t, Asks,
		[]string{"Really? That is great.", "where do you live", "can you help", "你好吗", "你住在哪里", "真的？"},
		[]string{"What a day!", "see https://example.com/a?b=1", "user?.name", "Do it now", "没什么", ""})
}

func TestAsksAboutAssistant(t *testing.T) {
	checkCue(t, AsksAboutAssistant,
		[]string{"What did you recommend?", "the book you’ve mentioned", "What was your advice on sleep?", "what did the assistant say", "你推荐过什么书", "你上次给我推荐电影叫什么"},
		[]string{"Can you recommend a film?", "What did I tell you?", "Did you know I moved?", "你推荐一本书吧"})
}

func TestIsDirective(t *testing.T) {
	checkCue(t, IsDirective,
		[]string{"From now on, answer in French.", "from now on I want short answers", "Always use tabs.", "Thanks. Never commit to main!", "Please always cite sources",
			"Don’t ever call me Bob", "Call me Ana", "In the future, use metric units.", "Could you always reply in English?", "Stop using emojis",
			"Don't suggest meat anymore", "Whenever I ask for code, include tests", "- never push on Fridays", "Remember to always run the linter",
			"以后都用中文回答", "从现在开始，叫我小王", "请永远不要推荐辣的", "以后不要再提这件事", "今后回答请简短一些"},
		[]string{"I always use tabs", "Never give up!", "Always happy to help", "Never mind", "Never been there", "Call me when you land", "I'll run more from now on",
			"I want a dog in the future", "Do you have plans for future projects?", "Always believe in yourself", "It never works", "Use tabs here",
			"以后我想去北京", "吃完饭以后用一下电脑", "每次和你聊天都能得到帮助", "以后有问题随时告诉我", ""})
}
