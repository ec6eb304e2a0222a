package profile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/loci/loci/internal/engine/admit"
	"github.com/loci/loci/internal/filter"
	"github.com/loci/loci/internal/record"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// life is how long an export, and the account of a request for profiles, can be read.
const life = 30 * 24 * time.Hour

// gather returns the current memories that a filter matches, oldest first, with facts standing for their turns.
func (e *Engine) gather(ctx context.Context, scope memory.Scope, given memory.Filter, f *filter.Filter) (lines []line, err error) {
	view := currentView()
	view.HideExtracted = !f.NamesType()
	tokens, oneUser := 0, f.Hint().User != ""
	err = e.recall.Each(ctx, scope, given, view, func(h *record.Head) error {
		l := newLine(h)
		if tokens += l.tokens; tokens > fillTokens {
			return memory.Errorf(memory.ErrTooLarge, "the memories that match hold more than %d tokens: narrow the filters, by created_at for instance", fillTokens)
		}
		if !oneUser {
			l.User = h.User
		}
		lines = append(lines, l)
		return nil
	})
	sortLines(lines)
	return lines, err
}

// Export fills a schema from the memories that match, stores the object, and returns its id. The request itself is not kept.
func (e *Engine) Export(ctx context.Context, scope memory.Scope, req wire.StructuredExportRequest) (string, error) {
	if e.model == nil {
		return "", errNoModel
	}
	given := req.Combined()
	f, err := filter.Compile(scope, given, e.recall.Zone)
	if err != nil {
		return "", err
	}
	tenant, err := e.store.Tenant(ctx, scope.TenantName())
	if err != nil {
		return "", err
	}
	t := task{tenant: scope.TenantName(), owner: f.Hint(), purpose: "export"}
	if t.schema, err = readSchema(req.Schema); err != nil {
		return "", err
	}
	if t.instructions, err = admitInstructions(tenant, "export_instructions", req.Instructions); err != nil {
		return "", err
	}
	export := store.Filling{ID: uuid.NewString(), Maker: makerOf(tenant, scope), Recipe: ownersOf(tenant, f)}
	return export.ID, untilSettled(func() error {
		lines, err := e.gather(ctx, scope, given, f)
		if err != nil {
			return err
		}
		if len(lines) == 0 {
			return memory.Errorf(memory.ErrNotFound, "no memory matches the filters, so there is nothing to export")
		}
		object, err := e.fill(ctx, t, nil, lines)
		if err != nil {
			return err
		}
		return e.store.Write(ctx, t.tenant, func(tx *store.Tx) error { return saveExport(tx, export, object, lines) })
	})
}

func saveExport(tx *store.Tx, export store.Filling, object memory.Metadata, lines []line) error {
	sources, parts := store.Sources{}, map[string]bool{}
	for _, l := range lines {
		sources[l.id], parts[l.part] = l.digest, true
	}
	for _, part := range slices.Sorted(maps.Keys(parts)) {
		if _, err := tx.Partition(part); err != nil {
			return err
		}
	}
	if err := tx.PruneExports(record.Now().Add(-life)); err != nil {
		return err
	}
	return save(tx, export, object, sources)
}

func admitInstructions(tenant store.Tenant, field, instructions string) (string, error) {
	if len(instructions) > memory.MaxGuideBytes {
		return "", memory.Errorf(memory.ErrTooLarge, "%s is %d bytes long; the limit is %d", field, len(instructions), memory.MaxGuideBytes)
	}
	gate := admit.Gate{KeepSecrets: tenant.KeepSecrets}
	instructions = gate.Text(field, instructions)
	return instructions, gate.Err
}

// makerOf stands for a scope. That of the whole tenant, which may read every export, is 0.
func makerOf(tenant store.Tenant, scope memory.Scope) int64 {
	if scope.Owner() == (memory.Owner{}) {
		return 0
	}
	return tenant.Hash(scope.User, scope.Agent, scope.App, scope.Run, fmt.Sprint(scope.WithGlobal)) | 1
}

// ownersOf stands for the owners that a filter names, however it is written.
func ownersOf(tenant store.Tenant, f *filter.Filter) int64 {
	names := []string{fmt.Sprint(f.CrossesUsers())}
	for _, hint := range f.Hints() {
		names = append(names, fmt.Sprintf("%q", hint))
	}
	slices.Sort(names)
	return tenant.Hash(slices.Compact(names)...)
}

// Exported returns the object of an export. A scope that names an owner sees only those that it made.
func (e *Engine) Exported(ctx context.Context, scope memory.Scope, query wire.StructuredExportQuery) (object memory.Metadata, err error) {
	err = e.store.Read(ctx, scope.TenantName(), func(tx *store.Tx) error {
		tenant, err := tx.Settings()
		if err != nil {
			return err
		}
		var export store.Filling
		var found bool
		maker := makerOf(tenant, scope)
		if query.ID == "" {
			var f *filter.Filter
			if f, err = filter.Compile(scope, query.Combined(), e.recall.Zone); err == nil {
				export, found, err = tx.LatestExport(ownersOf(tenant, f), maker)
			}
		} else if uuid.Validate(query.ID) == nil {
			export, found, err = tx.Export(strings.ToLower(query.ID))
		}
		if err != nil {
			return err
		}
		if !found || maker != 0 && maker != export.Maker || time.Since(export.UpdatedAt) > life {
			return memory.Errorf(memory.ErrNotFound, "there is no such export: one lasts 30 days, and goes at once when a memory that it drew on is deleted or edited")
		}
		object, err = objectOf(export)
		return err
	})
	return object, err
}

const summarySchema = `{"type": "object", "required": ["summary"], "properties": {"summary": {"type": "string",
	"description": "What is most worth knowing from the memories, in plain prose of at most 250 words."}}}`

// Summarise returns one summary of the memories that match, or none if none do. It stores nothing.
func (e *Engine) Summarise(ctx context.Context, scope memory.Scope, given memory.Filter) ([]wire.Summary, error) {
	if e.model == nil {
		return nil, errNoModel
	}
	f, err := filter.Compile(scope, given, e.recall.Zone)
	if err != nil {
		return nil, err
	}
	t := task{tenant: scope.TenantName(), owner: f.Hint(), purpose: "summary"}
	if t.schema, err = readSchema(summarySchema); err != nil {
		return nil, err
	}
	lines, err := e.gather(ctx, scope, given, f)
	if err != nil || len(lines) == 0 {
		return []wire.Summary{}, err
	}
	object, err := e.fill(ctx, t, nil, lines)
	if err != nil {
		return nil, err
	}
	return []wire.Summary{{Text: fmt.Sprint(object["summary"]), Memories: len(lines)}}, nil
}
