package tidy

// english returns the words that stand for a lower-case word: none if it adds nothing.
func english(word string) (meaning string, known bool) {
	switch word {
	case "a", "an", "the", "we", "our", "please", "always", "do", "does", "must", "should", "now", "currently":
		return "", true
	case "not", "no", "never", "don't", "doesn't", "mustn't", "shouldn't":
		return wordNot, true
	case "is", "are", "be":
		return wordIs, true
	case "isn't", "aren't":
		return wordIs + " " + wordNot, true
	case "cannot", "can't":
		return "can " + wordNot, true
	case "because":
		return wordBecause, true
	case "disabled":
		return wordNot + " enabled", true
	case "disable":
		return wordNot + " enabl", true
	case "forbidden", "disallowed", "prohibited":
		return wordNot + " allowed", true
	case "permitted":
		return "allowed", true
	case "uses", "using":
		return "use", true
	case "kept", "saved":
		return "stored", true
	case "in", "on", "at", "inside":
		return "in", true
	case "to", "for":
		return "to", true
	case "repo", "codebase":
		return "repository", true
	}
	return "", false
}

// chinese is [english] for words of up to three characters. Some are listed only
// so that a negation or a verb is not found inside them.
func chinese(word string) (meaning string, known bool) {
	switch word {
	case "的", "请", "都", "要", "我们", "一律", "总是", "始终", "必须", "应该", "应当", "现在", "目前":
		return "", true
	case "不", "没", "别", "勿", "不要", "不得", "请勿", "禁止", "从不":
		return wordNot, true
	case "不是":
		return wordIs + " " + wordNot, true
	case "是", "为", "设为", "设置为", "改为", "改成":
		return wordIs, true
	case "因为":
		return wordBecause, true
	case "启用", "开启":
		return "enabled", true
	case "禁用":
		return wordNot + " enabled", true
	case "用", "使用", "采用":
		return "use", true
	case "存储", "保存", "存放":
		return "stored", true
	case "默认":
		return "default", true
	case "首选":
		return "preferred", true
	case "端口", "端口号":
		return "port", true
	case "版本", "版本号":
		return "version", true
	case "数据库":
		return "databas", true
	case "不同", "不错", "不过", "别人", "别名", "特别", "级别", "区别", "类别", "识别", "分别",
		"为了", "行为", "作为", "认为", "但是", "还是", "于是", "用户", "应用", "调用", "引用",
		"请求", "申请", "邀请", "需要", "主要", "重要", "要求", "只要", "摘要", "目的", "首都", "成都":
		return word, true
	}
	return "", false
}

// onlyOne reports whether a stem marks a subject that has one value at a time.
func onlyOne(word string) bool {
	switch word {
	case "default", "primary", "main", "current", "preferred", "favorit", "favourit", "port", "version",
		"databas", "framework", "languag", "editor", "manager", "runtim", "owner":
		return true
	}
	return false
}

// past reports whether a word makes a statement a report, which a later one does not undo.
func past(word string) bool {
	switch word {
	case "was", "were", "had", "did", "took", "ran", "got", "went", "fixed", "added", "removed", "released", "upgraded",
		"failed", "passed", "when", "if", "了", "过", "曾":
		return true
	}
	return false
}
