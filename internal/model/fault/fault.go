// Package fault declares every error code that Vaglio shows to people and programs.
package fault

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Kind says what a caller can do about an error. Transports map kinds, never single codes.
type Kind uint8

// The kinds of error.
const (
	KindInternal Kind = iota
	KindInvalid
	KindUnauthenticated
	KindForbidden
	KindNotFound
	KindConflict
	KindTooLarge
	KindThrottled
	KindUnavailable
	KindWrongMethod
	KindWrongHost
)

// Status is the HTTP status of the kind, in the pages, the API and the scanner's protocol.
func (k Kind) Status() int {
	return [...]int{
		KindInternal: 500, KindInvalid: 422, KindUnauthenticated: 401, KindForbidden: 403, KindNotFound: 404,
		KindConflict: 409, KindTooLarge: 413, KindThrottled: 429, KindUnavailable: 503, KindWrongMethod: 405, KindWrongHost: 421,
	}[k]
}

// Code names one cause. It is stable: programs may compare it.
type Code string

var kinds = map[Code]Kind{}

func declare(code Code, kind Kind) Code {
	kinds[code] = kind
	return code
}

// Codes lists every declared code in order.
func Codes() []Code { return slices.Sorted(maps.Keys(kinds)) }

// Kind returns the code's kind.
func (c Code) Kind() Kind { return kinds[c] }

// New returns an error whose detail names the cause and, where there is one, the remedy.
// A %w in the format keeps that error reachable through errors.Is and errors.As.
func (c Code) New(format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: c, Detail: err.Error(), cause: errors.Unwrap(err)}
}

// Error is a failure whose detail is fit to show.
type Error struct {
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	// Revision is the current revision, in the conflicts that have one.
	Revision int64 `json:"revision,omitzero"`
	cause    error
}

func (e *Error) Error() string { return e.Detail }
func (e *Error) Unwrap() error { return e.cause }

// At records the revision from which a client may go on.
func (e *Error) At(revision int64) *Error {
	e.Revision = revision
	return e
}

// From returns the coded error inside err, or else one that quotes nothing of it.
func From(err error) *Error {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded
	}
	var refusal interface{ SQLState() string }
	if errors.As(err, &refusal) && refusal.SQLState() == "53100" {
		return &Error{Code: Unavailable, Detail: "The database's disk is full, so nothing was stored. Try again once its operator has made room.", cause: err}
	}
	return &Error{Code: Internal, Detail: "Something went wrong on the server. Its log has the cause.", cause: err}
}

// NeedsOperator reports whether err is a failure of the server, which belongs in its log, and no mere refusal.
func NeedsOperator(err error) bool {
	coded, ok := errors.AsType[*Error](err)
	return !ok || coded.Code.Kind() == KindInternal
}

// Is reports whether err carries the code.
func Is(err error, code Code) bool {
	coded, ok := errors.AsType[*Error](err)
	return ok && coded.Code == code
}

// FindingsChanged refuses a request that was made at another collection revision than the current one.
func FindingsChanged(revision int64) error {
	return CollectionChanged.New("The scan's findings have changed since then. They are now at revision %d.", revision).At(revision)
}
