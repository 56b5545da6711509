package auth

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base32"
	"time"
)

// shownFor is how long the page that shows a new secret can be loaded again.
const shownFor = 5 * time.Minute

// SecretFor derives the secret that a form makes from the secret of the sign-in that sent it. The same form always gives the
// same secret, which has the length and the letters of rand.Text.
func SecretFor(signIn, form string) string {
	mac := hmac.New(sha256.New, []byte(signIn))
	mac.Write([]byte(form))
	return base32.StdEncoding.EncodeToString(mac.Sum(nil))[:26]
}

// JustMade reports whether a token or link was made with a secret in the last minutes.
func (s *Service) JustMade(ctx context.Context, secret string) (bool, error) {
	return s.store.MadeWithin(ctx, Digest(secret), shownFor)
}
