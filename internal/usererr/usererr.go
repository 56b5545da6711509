// Package usererr holds the errors whose messages are written for the user. Their kind decides the HTTP status.
package usererr

import (
	"errors"
	"fmt"
)

// Kind sorts the failures that a user can act on.
type Kind int

// The kinds of Error. Any other error is a fault in Tidemark or its database.
const (
	Invalid     Kind = iota + 1 // the input is wrong
	NotFound                    // the thing named does not exist
	Conflict                    // the request does not fit the present state
	Unavailable                 // Kafka or PostgreSQL did not answer
	Busy                        // a limit on how much may run at once has been reached
	Forbidden                   // the actor, or the cluster's settings, do not allow it
	SignedOut                   // no valid sign-in
)

// Error is a failure whose message is written for the user.
type Error struct {
	Kind    Kind
	Field   string // the input at fault, if there is one
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an Error of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return &Error{Kind: k, Message: fmt.Sprintf(format, args...)}
}

// Is reports whether err is an Error of this kind.
func (k Kind) Is(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Kind == k
}

// InField blames an input field for err. It passes nil and other kinds of error through.
func InField(field string, err error) error {
	if e, ok := errors.AsType[*Error](err); ok {
		return &Error{Kind: e.Kind, Field: field, Message: e.Message}
	}
	return err
}
