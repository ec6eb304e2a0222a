package memory

import (
	"errors"
	"fmt"
)

// The kinds of error, for [errors.Is]. They are the same locally and over HTTP.
var (
	ErrInvalid      = errors.New("invalid request")
	ErrNotFound     = errors.New("not found")
	ErrUnauthorized = errors.New("unauthorized") // the key is missing, unknown or revoked
	ErrForbidden    = errors.New("forbidden")    // the call reaches outside its scope
	ErrTooLarge     = errors.New("too large")    // past a stated limit
	ErrConflict     = errors.New("conflict")     // refused by the state of the store
	ErrUnavailable  = errors.New("unavailable")  // a database or model is out of reach; try again
)

// ErrNoOwner is the [ErrInvalid] of a call that names nobody.
var ErrNoOwner = Invalidf("no owner given: name at least one of user_id, agent_id, app_id and run_id")

// Errorf returns an error of the given kind whose message is just the formatted text.
func Errorf(kind error, format string, args ...any) error {
	return &kindError{kind, fmt.Errorf(format, args...)}
}

// Invalidf returns an [ErrInvalid].
func Invalidf(format string, args ...any) error { return Errorf(ErrInvalid, format, args...) }

type kindError struct{ kind, cause error }

func (e *kindError) Error() string   { return e.cause.Error() }
func (e *kindError) Unwrap() []error { return []error{e.kind, e.cause} }
