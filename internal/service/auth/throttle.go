package auth

import (
	"context"
	"net/netip"
	"strings"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/store/db"
)

// How many wrong passwords are allowed in one window.
//
// Two rules keep the limits from being used to lock someone out. An attempt that is throttled is not counted,
// so one address cannot use up an account's whole allowance. And an address from which the account has
// signed in before is subject only to the first limit, so guesses from many addresses do not affect its owner.
const (
	perAccountAndAddress = 10
	perAccount           = 50
	perAddress           = 100
	throttleWindow       = 15 * time.Minute
)

type counter struct {
	key   []byte
	limit int32
}

// passwordAttempt is one try at an account's password. The account need not exist.
type passwordAttempt struct{ accountAndAddress, account, address counter }

func newPasswordAttempt(name string, from netip.Addr) passwordAttempt {
	from = from.Unmap()
	if from.Is6() {
		from = netip.PrefixFrom(from, 64).Masked().Addr() // One subscriber has a whole /64.
	}
	name = strings.ToLower(name)
	return passwordAttempt{
		accountAndAddress: counter{digest("pair " + from.String() + " " + name), perAccountAndAddress},
		account:           counter{digest("account " + name), perAccount},
		address:           counter{digest("address " + from.String()), perAddress},
	}
}

// count records the attempt before the password is checked, so that parallel attempts cannot exceed the limits.
// It returns the per-address and per-account counters that it raised, to be refunded if the password is right.
func (a passwordAttempt) count(ctx context.Context, q *db.Queries) (shared []counter, err error) {
	known, err := q.KnownAddressExists(ctx, a.accountAndAddress.key)
	if err != nil {
		return nil, err
	}
	if !known {
		shared = []counter{a.address, a.account}
	}
	for _, c := range append([]counter{a.accountAndAddress}, shared...) {
		counted, err := q.PasswordAttemptCount(ctx, c.key, throttleWindow)
		if err != nil {
			return nil, err
		}
		if counted.Attempts > c.limit {
			return nil, fault.Throttled.New("Too many wrong passwords. Try again in %d min.", counted.MinutesLeft)
		}
	}
	return shared, nil
}

// rememberAddress records that the account's owner signed in from this address, and clears its failed attempts.
func (a passwordAttempt) rememberAddress(ctx context.Context, q *db.Queries) error {
	if err := q.PasswordAttemptsClear(ctx, a.accountAndAddress.key); err != nil {
		return err
	}
	return q.KnownAddressRemember(ctx, a.accountAndAddress.key)
}

// tryPassword reports whether the password is the stored one. It fails if there were too many wrong ones.
func (s *Service) tryPassword(ctx context.Context, attempt passwordAttempt, password string, stored *string) (bool, error) {
	var shared []counter
	err := s.inTx(ctx, func(q *db.Queries) (err error) {
		shared, err = attempt.count(ctx, q)
		return err
	})
	if err != nil {
		return false, err
	}
	if right, err := s.passwords.matches(ctx, password, stored); err != nil || !right {
		return false, err
	}
	return true, s.inTx(ctx, func(q *db.Queries) error {
		if err := attempt.rememberAddress(ctx, q); err != nil {
			return err
		}
		for _, c := range shared {
			if err := q.PasswordAttemptRefund(ctx, c.key); err != nil {
				return err
			}
		}
		return nil
	})
}
