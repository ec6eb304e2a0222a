package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

const maxGrowth = 12

// report is all that a run measured.
type report struct {
	Machine string   `json:"machine"`
	Mem0    string   `json:"mem0,omitempty"`
	Results []result `json:"results"`
}

// find returns a result whose figures are NaN if the cell was not measured.
func (r report) find(c cell) result {
	if i := slices.IndexFunc(r.Results, func(have result) bool { return have.cell == c }); i >= 0 {
		return r.Results[i]
	}
	return result{P50: math.NaN(), P95: math.NaN()}
}

// peer returns Mem0's result for the same work: on its default store beside SQLite, and on pgvector beside PostgreSQL.
func (r report) peer(c cell) result {
	c.Interface, c.System = library, map[string]string{sqlite: qdrant, postgres: pgvector}[c.System]
	return r.find(c)
}

// figure gives about three digits.
func figure(x float64) string {
	if math.IsNaN(x) {
		return ""
	}
	return strconv.FormatFloat(x, 'f', min(max(2-int(math.Floor(math.Log10(math.Abs(x)))), 0), 3), 64)
}

// judged puts a figure that misses its target in bold.
func judged(text string, met bool) string {
	if met {
		return text
	}
	return "**" + text + "**"
}

type page struct{ strings.Builder }

func (p *page) row(cells ...string) { p.WriteString("| " + strings.Join(cells, " | ") + " |\n") }

func (p *page) table(title string, columns ...string) {
	p.WriteString("\n## " + title + "\n\n")
	p.row(columns...)
	p.WriteString(strings.Repeat("|---", len(columns)) + "|\n")
}

func (r report) markdown() string {
	p := &page{}
	fmt.Fprintf(p, "%s. %s\n\nTimes are in milliseconds. A figure in bold misses its target.\n", r.Machine, r.Mem0)
	r.targets(p)
	var shown []cell
	for _, have := range r.Results {
		if group := (cell{System: have.System, Texts: have.Texts, Size: have.Size}); !isMem0(have.System) && !slices.Contains(shown, group) {
			shown = append(shown, group)
			r.details(p, group)
		}
	}
	r.growth(p)
	return p.String()
}

func (r report) targets(p *page) {
	at := func(feature, way, system string) result {
		return r.find(cell{feature, way, system, headlineCorpus, headlineSize})
	}
	faster := func(what string, ours, theirs, target float64) {
		if ratio := theirs / ours; !math.IsNaN(ratio) {
			p.row(what, figure(ours), figure(theirs), judged(figure(ratio)+"×", ratio >= target), fmt.Sprint(target, "×"))
		}
	}
	under := func(what string, ours, theirs, limit float64) {
		if !math.IsNaN(ours) {
			p.row(what, judged(figure(ours), ours <= limit), figure(theirs), "", fmt.Sprint("at most ", limit))
		}
	}
	p.table("Targets, at 10,000 memories", "What", "loci", "Mem0", "Ratio", "Target")
	pairs := []struct {
		name, ours, theirs string
		search             float64
	}{
		{"SQLite against Mem0's default store", sqlite, qdrant, 40},
		{"SQLite against pgvector", sqlite, pgvector, 15},
		{"PostgreSQL against pgvector", postgres, pgvector, 15},
	}
	for _, pair := range pairs {
		ours, theirs := at("search", rest, pair.ours), at("search", library, pair.theirs)
		faster("REST search, p50: "+pair.name, ours.P50, theirs.P50, pair.search)
		faster("REST search, p95: "+pair.name, ours.P95, theirs.P95, pair.search)
	}
	for _, pair := range pairs {
		faster("REST ingest of 20 messages: "+pair.name, at("bulk-add", rest, pair.ours).P50, at("bulk-add", library, pair.theirs).P50, 10)
	}
	process := at("search", cli, sqlite).P50
	faster("A new process, to its first result", process, at(coldStart, library, qdrant).P50, 200)
	under("The prompt hook, beyond `loci search`", at("context", hook, sqlite).P50-process, math.NaN(), 10)
	for _, way := range [][2]string{{cli, "`loci search`"}, {rest, "`loci serve`"}} {
		small, large := at(residentMemory, way[0], sqlite).P50, r.find(cell{residentMemory, way[0], sqlite, headlineCorpus, 10 * headlineSize}).P50
		under("Peak resident MB of "+way[1], small, at(residentMemory, library, qdrant).P50, 150)
		under("KB for each further memory, up to 100,000, in "+way[1], (large-small)*1000/(9*headlineSize), math.NaN(), 1.5)
	}
}

var interfaces = []string{library, rest, mcp, web, cli, hook}

// grid writes a row for each feature that has a cell to show, with a column for each interface.
func grid(p *page, at cell, lead func(cell) []string, show func(feature, cell) string) {
	for _, f := range features {
		at.Feature = f.name
		var cells []string
		for _, at.Interface = range interfaces {
			cells = append(cells, show(f, at))
		}
		if strings.Join(cells, "") != "" {
			p.row(append(lead(at), cells...)...)
		}
	}
}

func (r result) times() string {
	if r.Samples < 20 {
		return figure(r.P50)
	}
	return figure(r.P50) + " / " + figure(r.P95)
}

func (r report) details(p *page, group cell) {
	p.table(fmt.Sprintf("%s, %d memories, %s: p50 / p95 (times as fast as Mem0)", group.Texts, group.Size, group.System),
		append([]string{"Feature", "Mem0"}, interfaces...)...)
	grid(p, group, func(c cell) []string { return []string{c.Feature, r.peer(c).times()} }, func(f feature, c cell) string {
		ours := r.find(c)
		// Mem0 has nothing like a process that starts for one call, or like the page's views.
		if ratio := r.peer(c).P50 / ours.P50; !math.IsNaN(ratio) && c.Interface != cli && c.Interface != web {
			return ours.times() + " (" + judged(figure(ratio)+"×", ratio >= f.factor) + ")"
		}
		return ours.times()
	})
}

// growth shows by how much the time grows with ten times the data, between the two largest sizes.
func (r report) growth(p *page) {
	var sizes []int
	for _, have := range r.Results {
		if have.Texts == r.Results[0].Texts {
			sizes = append(sizes, have.Size)
		}
	}
	slices.Sort(sizes)
	if sizes = slices.Compact(sizes); len(sizes) < 2 {
		return
	}
	small, large := sizes[len(sizes)-2], sizes[len(sizes)-1]
	for _, system := range []string{sqlite, postgres} {
		p.table(fmt.Sprintf("Growth for ten times the data, from %d to %d, %s", small, large, system), append([]string{"Feature"}, interfaces...)...)
		at := cell{System: system, Texts: r.Results[0].Texts, Size: large}
		grid(p, at, func(c cell) []string { return []string{c.Feature} }, func(_ feature, c cell) string {
			after := r.find(c).P50
			c.Size = small
			growth := math.Pow(after/r.find(c).P50, 1/math.Log10(float64(large)/float64(small)))
			return judged(figure(growth), !(growth > maxGrowth))
		})
	}
}
