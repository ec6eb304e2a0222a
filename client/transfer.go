package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"

	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

// An import is sent in pieces of about this size, so that neither side holds all of it.
const (
	pieceRecords = 1000
	pieceBytes   = 8 << 20
)

func (s service) Export(ctx context.Context, req memory.ExportRequest) iter.Seq2[memory.Portable, error] {
	return func(yield func(memory.Portable, error) bool) {
		if err := s.export(ctx, req, yield); err != nil {
			yield(memory.Portable{}, err)
		}
	}
}

func (s service) export(ctx context.Context, req memory.ExportRequest, yield func(memory.Portable, error) bool) error {
	body, err := encode(wire.NewExportRequest(req))
	if err != nil {
		return err
	}
	resp, err := s.send(ctx, http.MethodPost, "/v3/memories/export/", "application/json", body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	for lines := json.NewDecoder(resp.Body); ; {
		var line struct {
			memory.Portable
			wire.Error
		}
		switch err := lines.Decode(&line); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return unreachable(ctx, resp.Request.URL.Host, fmt.Errorf("the export was cut short: %w", err))
		case line.Code != "":
			return line.Value()
		case !yield(line.Portable, nil):
			return nil
		}
	}
}

func (s service) Import(ctx context.Context, records iter.Seq[memory.Portable], opts memory.ImportOptions) (memory.ImportReport, error) {
	up := upload{service: s, path: fmt.Sprintf("/v3/memories/import/?keep_owners=%t", opts.KeepOwners)}
	for record := range records {
		if err := up.add(ctx, record); err != nil {
			return up.report, err
		}
	}
	// Even an empty import is sent, so that a bad key or scope is reported.
	err := up.flush(ctx)
	slices.SortStableFunc(up.report.Failures, func(a, b memory.ImportFailure) int { return cmp.Compare(a.Index, b.Index) })
	return up.report, err
}

// upload is an import under way.
type upload struct {
	service
	path    string
	piece   []byte
	indexes []int // the place in the whole input of each record in piece
	next    int
	report  memory.ImportReport
}

func (u *upload) add(ctx context.Context, record memory.Portable) error {
	index := u.next
	u.next++
	line, err := encode(record)
	if len(line) >= memory.MaxRequestBytes {
		err = fmt.Errorf("the record is %d bytes as JSON; a server takes at most %d", len(line), memory.MaxRequestBytes)
	}
	if err != nil {
		u.report.Total++
		u.report.Failures = append(u.report.Failures, memory.ImportFailure{Index: index, Error: err.Error()})
		return nil
	}
	if len(u.indexes) == pieceRecords || len(u.piece) > 0 && len(u.piece)+len(line) > pieceBytes {
		if err := u.flush(ctx); err != nil {
			return err
		}
	}
	u.piece, u.indexes = append(append(u.piece, line...), '\n'), append(u.indexes, index)
	return nil
}

func (u *upload) flush(ctx context.Context) error {
	resp, err := u.send(ctx, http.MethodPost, u.path, wire.Lines, u.piece)
	if err != nil {
		return err
	}
	report, err := decode[memory.ImportReport](ctx, resp)
	if err != nil {
		return err
	}
	u.report.Add(report)
	for _, failure := range report.Failures {
		if failure.Index < 0 || failure.Index >= len(u.indexes) {
			return fmt.Errorf("the server reported on record %d of a piece of %d", failure.Index, len(u.indexes))
		}
		failure.Index = u.indexes[failure.Index]
		u.report.Failures = append(u.report.Failures, failure)
	}
	u.piece, u.indexes = nil, u.indexes[:0]
	return nil
}
