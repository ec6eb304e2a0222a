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

	"github.com/tidwall/gjson"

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
			body: reflect.TypeFor[[]memory.Portable](), takesLines: true,
			summary: "Store exported memories verbatim, from JSON Lines or a list. It goes on past a bad record, and a second run adds nothing."}, importRecords),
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

// maxImportRecords bounds the work and the report on a body of many short, bad records.
const maxImportRecords = 100_000

// splitRecords returns the items of a JSON list, or the lines that are not blank.
func splitRecords(body []byte) (items [][]byte, err error) {
	keep := func(item []byte) bool {
		if len(bytes.TrimSpace(item)) > 0 {
			items = append(items, item)
		}
		return len(items) <= maxImportRecords
	}
	switch body = bytes.TrimLeft(body, "\uFEFF \t\r\n"); {
	case !bytes.HasPrefix(body, []byte("[")):
		bytes.Lines(body)(keep)
	case json.Valid(body):
		gjson.ParseBytes(body).ForEach(func(_, item gjson.Result) bool { return keep([]byte(item.Raw)) })
	default:
		return nil, wire.Unmarshal("the request body", body, new(json.RawMessage)) // which names the fault
	}
	if len(items) > maxImportRecords {
		return nil, memory.Errorf(memory.ErrTooLarge, "an import takes at most %d records at a time: send it in parts", maxImportRecords)
	}
	return items, nil
}

func importRecords(c *call, query importQuery, _ none) (report memory.ImportReport, err error) {
	caller, err := c.Narrow(query.Scope())
	if err != nil {
		return report, err
	}
	body, err := c.readBody()
	if err != nil {
		return report, err
	}
	items, err := splitRecords(body)
	if err != nil {
		return report, err
	}
	var unreadable []memory.ImportFailure
	var places []int // where each readable record stands among all
	records := func(yield func(memory.Portable) bool) {
		for place, item := range items {
			var record memory.Portable
			if err := wire.Unmarshal(fmt.Sprint("record ", place+1), item, &record); err != nil {
				unreadable = append(unreadable, memory.ImportFailure{Index: place, Error: err.Error()})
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
		return report, memory.Invalidf("the request body is neither a list of memories nor JSON Lines, one to a line: %s", unreadable[0].Error)
	}
	for i, failure := range report.Failures {
		report.Failures[i].Index = places[failure.Index]
	}
	report.Total += len(unreadable)
	report.Failures = append(report.Failures, unreadable...)
	slices.SortStableFunc(report.Failures, func(a, b memory.ImportFailure) int { return cmp.Compare(a.Index, b.Index) })
	return report, nil
}
