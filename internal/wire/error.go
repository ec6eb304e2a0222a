package wire

import (
	"errors"
	"net/http"

	"github.com/loci/loci/memory"
)

// Error is the body of every failed request. Mem0's clients differ in which of
// the two texts they show.
type Error struct {
	Detail string `json:"detail"`
	Error  string `json:"error" jsonschema:"The same text as detail."`
	Code   string `json:"code" jsonschema:"One of no_owner, invalid, not_found, unauthorized, forbidden, too_large, conflict, unavailable, busy, unsupported and internal."`
}

// The kinds of error that only a server has.
var (
	ErrBusy        = memory.Errorf(memory.ErrUnavailable, "busy")    // too many requests at once
	ErrUnsupported = memory.Errorf(memory.ErrInvalid, "unsupported") // a part of Mem0 that loci does not have
)

// kinds lists each kind of error before the more general one that it wraps.
var kinds = [...]struct {
	kind   error
	code   string
	status int
}{
	{memory.ErrNoOwner, "no_owner", http.StatusBadRequest},
	{ErrUnsupported, "unsupported", http.StatusBadRequest},
	{ErrBusy, "busy", http.StatusTooManyRequests},
	{memory.ErrTooLarge, "too_large", http.StatusRequestEntityTooLarge},
	{memory.ErrUnauthorized, "unauthorized", http.StatusUnauthorized},
	{memory.ErrForbidden, "forbidden", http.StatusForbidden},
	{memory.ErrNotFound, "not_found", http.StatusNotFound},
	{memory.ErrConflict, "conflict", http.StatusConflict},
	{memory.ErrInvalid, "invalid", http.StatusBadRequest},
	{memory.ErrUnavailable, "unavailable", http.StatusServiceUnavailable},
}

// NewError returns the status and body for err. One of no known kind is a 500.
func NewError(err error) (int, Error) {
	text := err.Error()
	for _, k := range kinds {
		if errors.Is(err, k.kind) {
			return k.status, Error{text, text, k.code}
		}
	}
	return http.StatusInternalServerError, Error{text, text, "internal"}
}

// Value returns the error, of its original kind.
func (e Error) Value() error {
	for _, k := range kinds {
		if k.code == e.Code {
			return memory.Errorf(k.kind, "%s", e.Detail)
		}
	}
	return errors.New(e.Detail)
}
