package text

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

const (
	prose   = "I went to a pottery class with my sister last Friday, and we both loved it. The teacher showed us how to centre the clay, which is harder than it looks! Have you ever tried it?\n\n"
	chinese = "我每周六在杭州学习书法，老师说我进步很快。你平时有什么爱好吗？\n"
	code    = "func (s *Server) handleLogin(w http.ResponseWriter, r *http.Request) {\n\tif err := s.auth.Check(r.Context(), token); err != nil {\n\t\treturn\n\t}\n}\n"
)

// fragments are what the scanners react to, so that random texts reach their corners.
var fragments = strings.Split(`password|token|api_key|Bearer |Authorization: |=|: |"|'|“|\|\n|://|@|/|sk-|eyJ|.|-|--| -u |curl|mysql -p|[REDACTED]|`+random+
	"|-----BEGIN PRIVATE KEY-----|my | is |密码|是|hunter2|<private>|</private>|<|>|May |7|31|2023|last |week |of |before | to |Friday |first |ago|in |the |end |"+
	"上|周|五|年|月|日|前|到|十| |  |\t|\n|\r\n|,|?|。|C++|#|n't|é|\u0301|ฉั|👍|\xff|always use|以后|你|when ", "|")

func randomText(r *rand.Rand, parts int) string {
	var b strings.Builder
	for range parts {
		b.WriteString(fragments[r.IntN(len(fragments))])
	}
	return b.String()
}

// checkAll holds every function to what it promises for any input.
func checkAll(t *testing.T, s string, budget int) {
	for _, term := range Terms(s) {
		if term == "" || len(term) > maxTerm {
			t.Fatalf("Terms(%q) has %q", s, term)
		}
	}
	head := Truncate(s, budget)
	if !strings.HasPrefix(s, head) || Tokens(head) > budget || utf8.ValidString(s) && !utf8.ValidString(head) || Tokens(s) <= budget && head != s {
		t.Fatalf("Truncate(%q, %d) = %q", s, budget, head)
	}
	end := 0
	for _, span := range Passages(s, budget) {
		part := s[span.Start:span.End]
		if span.Start != end || part == "" || utf8.ValidString(s) && !utf8.ValidString(part) || Tokens(part) > budget && utf8.RuneCountInString(part) > 1 {
			t.Fatalf("Passages(%q, %d) has %q", s, budget, part)
		}
		end = span.End
	}
	if end != len(s) {
		t.Fatalf("Passages(%q, %d) ends at %d", s, budget, end)
	}
	for _, p := range Dates(s, time.Date(2024, time.February, 29, 9, 0, 0, 0, time.UTC)) {
		if !p.From.Before(p.To) {
			t.Fatalf("Dates(%q) has %v", s, p)
		}
	}
	masked, count := Mask(s)
	if again, n := Mask(masked); again != masked || n != 0 || (count == 0) != (masked == s) {
		t.Fatalf("Mask(%q) = %q, %d, and then %q", s, masked, count, again)
	}
	if len(StripPrivate(s)) > len(s) || !strings.Contains(lowerASCII(s), BlockTag) && StripInjected(s) != s {
		t.Fatalf("stripping %q added or lost text", s)
	}
	for _, cue := range []func(string) bool{HasTimePhrase, AsksWhen, FirstPerson, Asks, AsksAboutAssistant, IsDirective} {
		if cue(s) && strings.TrimSpace(s) == "" {
			t.Fatalf("a cue was found in %q", s)
		}
	}
}

func TestPromisesHoldForRandomText(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		checkAll(t, randomText(r, r.IntN(30)), r.IntN(24))
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{prose, chinese, code, strings.Join(fragments, "")} {
		f.Add(seed, uint8(9))
	}
	f.Fuzz(func(t *testing.T, s string, budget uint8) { checkAll(t, s, int(budget)) })
}

func TestTokensIsAboveRealCountsAndClose(t *testing.T) {
	// Real is the greater of the counts by cl100k_base and o200k_base.
	for _, c := range []struct {
		text string
		real int
		most float64
	}{
		{prose, 41, 1.1}, {chinese, 40, 1.4}, {code, 40, 1.3},
		{"9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08", 43, 1.3},
		{"550e8400-e29b-41d4-a716-446655440000", 18, 1.3}, {"3141592653589793238462643383279", 11, 1.1},
		{"👨‍👩‍👧 🎉🎉 ❤️ 🦩", 24, 1.5}, {"Zbigniew Brzeziński met Oluwaseun in Llanfairpwllgwyngyll", 25, 1.6}, {random, 30, 1.3},
	} {
		if got := Tokens(c.text); got < c.real || float64(got) > c.most*float64(c.real) {
			t.Errorf("Tokens(%q) = %d; the real count is %d", c.text, got, c.real)
		}
	}
}

func TestPassagesEndAtTheStrongestBoundary(t *testing.T) {
	for text, ending := range map[string]string{prose: "?\n\n", "We met at noon, and it rained. ": "rained.", "老师说我进步很快，我很高兴。": "。"} {
		s := strings.Repeat(text, 40)
		spans := Passages(s, 120)
		if len(spans) < 3 {
			t.Fatalf("%d passages", len(spans))
		}
		for _, span := range spans[:len(spans)-1] {
			if !strings.HasSuffix(s[:span.End], ending) {
				t.Errorf("a passage is %q", s[span.Start:span.End])
			}
		}
	}
}

var benchmarked = []struct {
	name string
	run  func(string)
}{
	{"Terms", func(s string) { Terms(s) }},
	{"Tokens", func(s string) { Tokens(s) }},
	{"Passages", func(s string) { Passages(s, 128) }},
	{"Mask", func(s string) { Mask(s) }},
	{"Dates", func(s string) { Dates(s, time.Unix(1.7e9, 0).UTC()) }},
	{"HasTimePhrase", func(s string) { HasTimePhrase(s) }},
	{"IsDirective", func(s string) { IsDirective(s) }},
	{"Asks", func(s string) { Asks(s); FirstPerson(s) }},
}

func BenchmarkText(b *testing.B) {
	for _, f := range benchmarked {
		for _, input := range [][2]string{{"prose", prose}, {"chinese", chinese}, {"code", code}, {"2MB", strings.Repeat(prose+chinese+code, 5000)}} {
			b.Run(f.name+"/"+input[0], func(b *testing.B) {
				b.SetBytes(int64(len(input[1])))
				b.ReportAllocs()
				for b.Loop() {
					f.run(input[1])
				}
			})
		}
	}
}
