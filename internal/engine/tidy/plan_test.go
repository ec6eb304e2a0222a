package tidy

import (
	"fmt"
	"testing"
	"time"

	"github.com/loci/loci/memory"
)

var today = time.Date(2025, 6, 1, 12, 0, 0, 0, time.UTC)

// said returns notes that were said a day apart, the last one today.
func said(texts ...string) []memory.Memory {
	notes := make([]memory.Memory, len(texts))
	for i, text := range texts {
		notes[i] = memory.Memory{ID: fmt.Sprint(i), Text: text, Type: memory.Semantic, Owner: memory.Owner{User: "ana"}, CreatedAt: today.AddDate(0, 0, i+1-len(texts))}
	}
	return notes
}

func outline(memories []memory.Memory, retention map[string]int) (s string) {
	for _, a := range newReview(memories, retention, today).plan.Actions {
		s += fmt.Sprintf("%s %s>%s;", a.Kind, a.ID, a.KeepID)
	}
	return s
}

func TestPairs(t *testing.T) {
	for want, pairs := range map[string][][2]string{
		"duplicate 0>1;": {
			{"Prices are stored in cents.", "prices are stored in cents"},
			{"Use pnpm for installing packages in this repo", "We always use `pnpm` to install packages in this codebase."},
			{"For tests, use make", "Use make for tests"},
			{"Never push to main", "Don’t push to main!"},
			{"Prices are in cents", "Prices are in cents, because floats round badly."},
			{"我们使用 pnpm 安装依赖。", "请用pnpm安装依赖"},
			{"端口是８０８０", "端口为 8080。"},
		},
		"duplicate 1>0;": {{"Prices are in cents because floats round badly", "Prices are in cents"}},
		"conflict 0>1;": {
			{"The request timeout is 30 seconds", "The request timeout is 60 seconds"},
			{"The API listens on port 8080", "The API listens on port 9090."},
			{"We use Node 18", "We use Node 20"},
			{"Always squash commits", "Never squash commits"},
			{"Caching is enabled in staging", "Caching is disabled in staging"},
			{"The default branch is master", "The default branch is main"},
			{"The database is MySQL", "The database is PostgreSQL"},
			{"Ana prefers tabs over spaces", "Ana prefers spaces over tabs"},
			{"请求超时是30秒", "请求超时改为60秒"},
			{"提交前要运行测试", "提交前不要运行测试"},
			{"我们的数据库是 MySQL", "数据库是PostgreSQL"},
		},
		"": {
			{"I live in Ghent", "I play chess in Ghent"},
			{"Ana likes tea", "Ana likes coffee"},
			{"Ana owes Bo", "Bo owes Ana"},
			{"Convert JSON to YAML", "Convert YAML to JSON"},
			{"Use tabs, not spaces", "Use spaces, not tabs"},
			{"Worker 1 is slow", "Worker 2 is slow"},
			{"Fixed bug 101", "Fixed bug 102"},
			{"The score was 3", "The score was 4"},
			{"The port is not 80", "The port is not 81"},
			{"The database is slow", "The database is large"},
			{"The staging port is 80", "The production port is 443"},
			{"The API listens on port 80", "The admin API listens on port 80"},
			{"Use pytest for tests", "Use Playwright for tests"},
			{"Written in C++", "Written in C#"},
			{"Pass -v to it", "Pass -V to it"},
			{"Keep x < 5", "Keep x > 5"},
			{"Run go test ./...", "Run go test ./"},
			{"Serve over http", "Serve over https"},
			{"The table is named user", "The table is named users"},
			{"We use Redis", "We used Redis"},
			{"Never squash commits", "Do not always squash commits"},
			{"Deployed the shop today", "Deployed the shop today"},
			{"Avoid X because it is slow", "Avoid X because it leaks"},
			{"张三欠李四钱", "李四欠张三钱"},
			{"我喜欢喝茶", "我喜欢喝咖啡"},
			{"用制表符，不要用空格", "不要用制表符，用空格"},
			{"修复了问题101", "修复了问题102"},
			{"!!!", "..."},
		},
	} {
		for _, pair := range pairs {
			if got := outline(said(pair[:]...), nil); got != want {
				t.Errorf("%q: got %q, want %q", pair, got, want)
			}
		}
	}
}

func TestWhatKeepsNotesApart(t *testing.T) {
	for name, c := range map[string]struct {
		change func(older, newer *memory.Memory)
		want   string
	}{
		"a pin is the one kept":   {func(o, _ *memory.Memory) { o.Pinned = true }, "duplicate 1>0;"},
		"and so is Mem0's pin":    {func(o, _ *memory.Memory) { o.Metadata = memory.Metadata{"pinned": true} }, "duplicate 1>0;"},
		"both protected":          {func(o, n *memory.Memory) { o.Immutable, n.Pinned = true, true }, ""},
		"the lasting one is kept": {func(_, n *memory.Memory) { n.ExpiresOn = "2025-07-01" }, "duplicate 1>0;"},
		"another project":         {func(o, _ *memory.Memory) { o.App = "shop" }, ""},
		"the caller's metadata":   {func(o, _ *memory.Memory) { o.Metadata = memory.Metadata{"customer": "x"} }, ""},
		"turns":                   {func(o, n *memory.Memory) { o.Type, n.Type = memory.Episodic, memory.Episodic }, ""},
		"a pin outlives a denial": {func(o, n *memory.Memory) { o.Pinned, n.Text = true, "Never use tabs" }, ""},
		"neither is later":        {func(o, n *memory.Memory) { n.CreatedAt, n.Text = o.CreatedAt, "Never use tabs" }, ""},
	} {
		notes := said("Use tabs", "use tabs.")
		c.change(&notes[0], &notes[1])
		if got := outline(notes, nil); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestChangingBackKeepsTheLastValue(t *testing.T) {
	got := outline(said("The limit is 5", "The limit is 9", "the limit is 5."), nil)
	if want := "duplicate 0>2;conflict 1>2;"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSeriesIsNoConflict(t *testing.T) {
	if got := outline(said("Reading is 1", "Reading is 2", "Reading is 3", "Reading is 4", "Reading is 5"), nil); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestRetention(t *testing.T) {
	notes := said("one", "two", "three", "four", "five")
	for i, kind := range []string{"session_state", "compact_summary", "bug_fix", "decision", "session_state"} {
		notes[i].Metadata, notes[i].CreatedAt = memory.Metadata{"type": kind}, today.AddDate(0, 0, -100)
	}
	notes[4].Pinned = true
	if got, want := outline(notes, map[string]int{"compact_summary": 0, "bug_fix": 45}), "stale 0>;stale 2>;"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzReview(f *testing.F) {
	f.Add("For x, the port is 80 because", "不是，因为。")
	f.Add("prefer a over", "is `` v $ is \xff")
	f.Fuzz(func(t *testing.T, a, b string) {
		retired := map[string]bool{}
		for _, action := range newReview(said(a, b, a), nil, today).plan.Actions {
			if retired[action.ID] || retired[action.KeepID] || action.ID == action.KeepID {
				t.Fatalf("%+v uses a note that is already retired", action)
			}
			retired[action.ID] = true
		}
	})
}

func BenchmarkReview(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		texts := make([]string, size)
		for i := range texts {
			texts[i] = fmt.Sprintf("The timeout of the service number %d in the billing cluster is %d seconds", i/2, i%3)
		}
		notes := said(texts...)
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				newReview(notes, nil, today)
			}
		})
	}
}
