package text

import (
	"slices"
	"strings"
	"testing"
)

func TestTerms(t *testing.T) {
	for input, want := range map[string]string{
		"She bought two goats and went running": "buy two goat go run",
		"Caroline's children don't swim":        "carolin child swim",
		"Build fails with QX-7713":              "build fail qx-7713 qx 7713",
		"what's in pkg/auth.go?":                "pkg/auth.go pkg auth.go auth go",
		"--drain=45s":                           "drain=45s drain 45s 45",
		"parseHTTPResponse max_retries":         "parsehttprespons pars http respons max_retries max retri",
		`C++ "unclosed`:                         "c++ unclos",
		"C, C#, F# and Notepad++":               "c c# f# notepad notepad++",
		"C/C++17":                               "c c++ 17",
		"$1,200 on the 7th":                     "1200 7",
		"Will moved to the US":                  "will move us",
		"Will you tell us?":                     "tell",
		"9f86d081884c7d659a2f":                  "9f86d081884c7d659a2f",
		"我在杭州":                                  "我在 在杭 杭 杭州 州",
		"用Go写":                                  "用 go 写",
		"to be or not to be":                    "to be or not to be",
		"👍🏽":                                    "👍",
		":)":                                    ":)",
		" \n":                                   "",
	} {
		if got := strings.Join(Terms(input), " "); got != want {
			t.Errorf("Terms(%q) = %q, want %q", input, got, want)
		}
	}
}

func TestEveryTermOfTheQueryIsInTheText(t *testing.T) {
	for _, c := range [][2]string{
		{"我每周六在杭州学习书法", "书法"}, {"妹は札幌で看護師をしている", "札幌"}, {"저는 서울에서 일해요", "서울"},
		{"ฉันชอบกินข้าวผัดกับแมว", "ข้าวผัด"}, {"ﾗｰﾒﾝが好き", "ラーメン"}, {"我养了一只猫", "猫"},
		{"Café Zoë in Łódź", "cafe zoe lodz"}, {"Cafe\u0301", "CAFÉ"}, {"ＱＸ－７７１３", "qx-7713"}, {"Straße", "STRASSE"},
		{"Tôi sống ở Hà Nội", "ha noi"}, {"Я живу в Москве", "москве"}, {"मैं दिल्ली में रहता हूँ", "दिल्ली"}, {"ΟΔΟΣ", "οδός"},
		{"Ana’s iPhones", "ana iphone"}, {"on YouTube", "youtube"}, {"see internal/pkg/auth.go:12", "auth.go"},
		{"QX7713", "qx 7713"}, {"soft\u00adware", "software"}, {"I love it ❤️", "❤"}, {"Acme™ rocks", "acme"},
		{"mail ana@example.com", "example.com"}, {"getUserName", "user names"}, {"my favourite colour", "favorite colors"},
	} {
		have, query := Terms(c[0]), Terms(c[1])
		if len(query) == 0 || slices.ContainsFunc(query, func(term string) bool { return !slices.Contains(have, term) }) {
			t.Errorf("%q has terms %q, which lack some of %q", c[0], have, query)
		}
	}
}

func TestHasCJK(t *testing.T) {
	for input, want := range map[string]bool{"hi 书": true, "ひらがな": true, "서울": true, "café，": false, "แมว": false, "": false} {
		if HasCJK(input) != want {
			t.Errorf("HasCJK(%q) = %v", input, !want)
		}
	}
}
