// Package sentform remembers the answers to forms, so that a form which is sent twice is handled once.
//
// An answer can hold a new token or session. It is therefore encrypted under a key that is derived from the request and
// stored nowhere: the database and the instance key together cannot open it.
package sentform

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/klauspost/compress/s2"

	"vaglio/internal/model/fault"
	"vaglio/internal/store/db"
	"vaglio/internal/store/vault"
)

const (
	// patience is how long after the first sending a repeat still waits for its answer.
	patience     = time.Minute
	pollInterval = 50 * time.Millisecond
)

// The first sending is slow, or its process died. Handling the form again could do its work twice.
var errUnanswered = fault.IdempotencyConflict.New("This form was already sent, and has no answer yet. Reload its page to see whether it took effect.")

// Service keeps the answers in PostgreSQL, where every web process finds them.
type Service struct {
	Queries *db.Queries
	Key     *vault.Key
}

// Sending stands for all requests with the same content.
type Sending struct {
	queries *db.Queries
	id      []byte
	cipher  cipher.AEAD
}

// Identify takes everything that tells one request from another. It must include a random value, which protects the answer.
func (s Service) Identify(request string) (Sending, error) {
	derived, err := hkdf.Key(sha256.New, []byte(request), s.Key.Derive("sent forms"), "", 64)
	if err != nil {
		return Sending{}, err
	}
	id, key := derived[:32], derived[32:]
	block, err := aes.NewCipher(key)
	if err != nil {
		return Sending{}, err
	}
	gcm, err := cipher.NewGCMWithRandomNonce(block)
	return Sending{s.Queries, id, gcm}, err
}

// Claim returns the answer to an earlier sending, and waits for it if that is still being handled. If there is no earlier
// sending it returns nil, and the caller must handle the form and then call Keep or Release.
func (s Sending) Claim(ctx context.Context) (earlier []byte, err error) {
	for {
		// A browser that leaves must not interrupt this, or a claim could be stored that nobody knows of.
		if claimed, err := s.queries.SentFormClaim(context.WithoutCancel(ctx), s.id); err != nil || claimed == 1 {
			return nil, err
		}
		first, err := s.queries.SentForm(ctx, patience, s.id)
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			continue // It has just been released.
		case err != nil:
			return nil, err
		case first.Answer != nil:
			return s.open(first.Answer)
		case first.Overdue:
			return nil, errUnanswered
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// Keep stores the answer that repeats will get.
func (s Sending) Keep(ctx context.Context, answer []byte) error {
	return s.queries.SentFormAnswer(ctx, s.id, s.cipher.Seal(nil, nil, s2.Encode(nil, answer), nil))
}

func (s Sending) open(sealed []byte) ([]byte, error) {
	compressed, err := s.cipher.Open(nil, nil, sealed, nil)
	if err != nil {
		return nil, err
	}
	return s2.Decode(nil, compressed)
}

// Release gives up the claim, so that a repeat is handled anew.
func (s Sending) Release(ctx context.Context) error { return s.queries.SentFormRelease(ctx, s.id) }
