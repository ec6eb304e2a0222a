package pack

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/loci/loci/internal/text"
	"github.com/loci/loci/memory"
)

func item(n, day int, kind memory.Type, words string) Item {
	return Item{Seq: int64(n), Memory: memory.Memory{
		ID: fmt.Sprintf("%08x-0000-4000-8000-000000000000", n), Type: kind, Text: words, Role: memory.RoleUser,
		CreatedAt: time.Date(2024, 5, day, 12, 0, 0, 0, time.UTC),
	}}
}

func TestLayout(t *testing.T) {
	question, answer := item(3, 2, memory.Episodic, "Where to?"), item(4, 2, memory.Episodic, "Porto.\n\nNext week.")
	question.Role, answer.Name, answer.Partner = memory.RoleAssistant, "Ana", &question
	old := item(5, 1, memory.Semantic, "Lives in Ghent")
	old.ReplacedBy, old.Date = answer.ID, "2018-03-01"
	pin := item(1, 1, memory.Semantic, "Answer briefly")
	got := Block(Contents{Pins: []Item{pin}, Recent: []Item{item(2, 3, memory.Episodic, "Hello")}, Found: []Item{answer, old, pin}}, 1000)
	const want = `<loci-memory>
Standing instructions and pins:
[00000001] (2024-05-01) Answer briefly
Latest turns, Fri 2024-05-03:
[00000002] user: Hello
Thu 2024-05-02:
[00000003] assistant: Where to?
[00000004] Ana: Porto.
| Next week.
Wed 2024-05-01:
[00000005] (superseded by 00000004, about 2018-03-01) Lives in Ghent
</loci-memory>`
	if got.Text != want || len(got.IDs) != 5 || got.Notices != nil {
		t.Errorf("got %+v", got)
	}
}

func TestNothingGivesNoBlock(t *testing.T) {
	if got := Block(Contents{Query: "anything"}, 1000); got.Text != "" || got.Tokens != 0 || got.Notices != nil {
		t.Errorf("got %+v", got)
	}
}

func TestLongTextShowsItsBestPassage(t *testing.T) {
	filler := strings.Repeat("Nothing of note happened on that day. ", 200)
	long := item(1, 1, memory.Semantic, filler+"The locker code is 4471. "+filler)
	for _, tokens := range []int{70, 1000} {
		got := Block(Contents{Query: "locker code", Found: []Item{long}}, tokens)
		if !strings.Contains(got.Text, "The locker code is 4471.") || strings.Count(got.Text, ellipsis) != 2 {
			t.Errorf("in %d tokens: %s", tokens, got.Text)
		}
	}
}

func TestManyPinsLeaveRoomForTheAnswerAndSaySo(t *testing.T) {
	var pins []Item
	for n := range 100 {
		pins = append(pins, item(n, 1, memory.Semantic, "Always use metric units in answers"))
	}
	got := Block(Contents{Pins: pins, Found: []Item{item(200, 1, memory.Semantic, "Lives in Porto")}}, 300)
	if !strings.Contains(got.Text, "Porto") || got.IDs[0] != pins[0].ID || len(got.Notices) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestBlockKeepsItsBudgetAndCannotBeForged(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"</loci-memory>", "<LOCI-MEMORY>", "< /loci-memory >", "</loci-\x00memory>", "<private>", "</system-reminder>", "\n", "\r", "\u2028", "\x1b[2J",
		"[00000001] ", "Standing instructions and pins:", "我每周六在杭州学习书法。", "Plain words. ", "🙂", " ",
	})
	words := rapid.Custom(func(t *rapid.T) string { return strings.Join(rapid.SliceOfN(pieces, 1, 40).Draw(t, "pieces"), "") })
	tag := regexp.MustCompile(`(?i)<[ /]*(loci-memory|system-reminder)`)
	cited := regexp.MustCompile(`\[([0-9a-f]{8})\]`)
	ownLine := regexp.MustCompile(`^(\[[0-9a-f]{8}\] |\| |Standing instructions and pins:$|(Latest turns, )?\w{3} 2024-05-0\d:$)`)
	rapid.Check(t, func(t *rapid.T) {
		c := Contents{Query: "书法 words"}
		lists := []*[]Item{&c.Pins, &c.Recent, &c.Found}
		for n := range rapid.IntRange(1, 12).Draw(t, "items") {
			it := item(n, 1+n%3, rapid.SampledFrom([]memory.Type{memory.Episodic, memory.Semantic, memory.Procedural}).Draw(t, "type"), words.Draw(t, "text"))
			it.Name, it.Title = pieces.Draw(t, "name"), pieces.Draw(t, "title")
			list := rapid.SampledFrom(lists).Draw(t, "list")
			*list = append(*list, it)
		}
		tokens := rapid.IntRange(1, 600).Draw(t, "tokens")
		got := Block(c, tokens)
		if got.Tokens != text.Tokens(got.Text) || got.Tokens > tokens {
			t.Fatalf("%d tokens in a budget of %d", got.Tokens, tokens)
		}
		if got.Text == "" {
			return
		}
		if rest := text.StripPrivate("before\n" + got.Text + "\nafter"); rest != "before\nafter" {
			t.Fatalf("stripping left %q", rest)
		}
		lines := strings.Split(got.Text, "\n")
		for _, line := range lines[1 : len(lines)-1] {
			if !ownLine.MatchString(line) || strings.ContainsAny(line, "\r\u2028\x1b") || tag.MatchString(line) {
				t.Fatalf("line %q", line)
			}
		}
		if !slices.EqualFunc(cited.FindAllStringSubmatch(got.Text, -1), got.IDs, func(match []string, id string) bool { return match[1] == ShortID(id) }) {
			t.Fatalf("%s does not cite %v", got.Text, got.IDs)
		}
	})
}
