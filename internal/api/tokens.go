package api

import (
	"time"

	"tidemark/offsets/access"
)

// Token is an API token of the caller's account.
type Token struct {
	ID        int64        `json:"id"`
	Name      string       `json:"name"`
	Limits    access.Limit `json:"limits"`
	CreatedAt time.Time    `json:"created_at"`
	UsedAt    *time.Time   `json:"used_at" doc:"To the minute. Null if it has never been used."`
	ExpiresAt *time.Time   `json:"expires_at" doc:"Null for never."`
	Expired   bool         `json:"expired"`
	Secret    string       `json:"secret,omitempty" doc:"Only when it is made."`
}

// NewToken is a token to create.
type NewToken struct {
	Name    string       `json:"name"`
	Limits  access.Limit `json:"limits,omitzero" required:"false" doc:"It may do only what both these and its owner's present grants allow."`
	Expires string       `json:"expires,omitempty" doc:"How long it lasts, or never. If not given, 90d or what is left of the caller's token."`
}
