package rest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"

	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

func transferRoutes() []route {
	return []route{
		handle(route{method: "POST", path: "/v3/memories/export/", access: auth.Read, name: "export", endless: true,
			replies: shapes(memory.Portable{}), replyType: wire.Lines,
			summary: "Stream memories as JSON Lines, with all that an import needs. A failure part-way breaks the connection."}, export),
		handle(route{method: "POST", path: "/v3/memories/import/", access: auth.Write, name: "import",
			body: reflect.TypeFor[memory.Portable](), bodyType: wire.Lines,
			summary: "Store the lines of an export verbatim. It goes on past a bad line, and a second run adds nothing."}, importLines),
	}
}

func export(c *call, _ none, body wire.ExportRequest) (written, error) {
	out := bufio.NewWriterSize(c.w, 64<<10)
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	begun := false
	for record, err := range c.Service.Export(c.ctx, body.Request()) {
		if err != nil && !begun {
			return written{}, err
		}
		if err != nil { // too late for a status: the last line says why
			_, failure := wire.NewError(c.Disclose(err))
			return written{}, errors.Join(err, lines.Encode(failure), out.Flush(), http.NewResponseController(c.w).Flush())
		}
		if !begun {
			begun = true
			c.begin(http.StatusOK, wire.Lines, "")
		}
		if err := lines.Encode(record); err != nil {
			return written{}, err
		}
	}
	if !begun {
		return written{}, c.send(http.StatusOK, wire.Lines, nil)
	}
	return written{}, out.Flush()
}

type importQuery struct {
	KeepOwners bool `json:"keep_owners,omitempty" jsonschema:"Stores each record under its own ids, not under those given here."`
	wire.Owner
}

// maxImportLines bounds the report on a body of many short, bad lines.
const maxImportLines = 100_000

func importLines(c *call, query importQuery, _ none) (report memory.ImportReport, err error) {
	caller, err := c.Narrow(query.Scope())
	if err != nil {
		return report, err
	}
	body, err := c.readBody()
	if err != nil {
		return report, err
	}
	if bytes.Count(body, []byte("\n")) > maxImportLines {
		return report, memory.Errorf(memory.ErrTooLarge, "an import takes at most %d lines at a time: send it in parts", maxImportLines)
	}
	var unreadable []memory.ImportFailure
	var places []int // where each readable record stands among all
	records := func(yield func(memory.Portable) bool) {
		number := 0
		for line := range bytes.Lines(body) {
			if number++; len(bytes.TrimSpace(line)) == 0 {
				continue
			}
			var record memory.Portable
			place := len(places) + len(unreadable)
			if err := wire.Unmarshal("the record", line, &record); err != nil {
				unreadable = append(unreadable, memory.ImportFailure{Index: place, Error: fmt.Sprintf("line %d: %v", number, err)})
				continue
			}
			if places = append(places, place); !yield(record) {
				return
			}
		}
	}
	if report, err = caller.Service.Import(c.ctx, records, memory.ImportOptions{KeepOwners: query.KeepOwners}); err != nil {
		return report, err
	}
	if len(places) == 0 && len(unreadable) > 0 {
		return report, memory.Invalidf("the request body is not JSON Lines, one memory to a line: %s", unreadable[0].Error)
	}
	for i, failure := range report.Failures {
		report.Failures[i].Index = places[failure.Index]
	}
	report.Total += len(unreadable)
	report.Failures = append(report.Failures, unreadable...)
	slices.SortStableFunc(report.Failures, func(a, b memory.ImportFailure) int { return cmp.Compare(a.Index, b.Index) })
	return report, nil
}
