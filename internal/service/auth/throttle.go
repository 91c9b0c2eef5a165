package auth

import (
	"context"
	"net/netip"
	"strings"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/store/db"
)

// Wrong passwords allowed in one window. A refused attempt counts nowhere, so one address cannot
// use up an account's allowance. An address from which the account has signed in before answers
// only to the first limit, so many addresses cannot lock its owner out either.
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

// attempt is one try at an account's password. The account need not exist.
type attempt struct{ pair, account, address counter }

func newAttempt(name string, from netip.Addr) attempt {
	from = from.Unmap()
	if from.Is6() {
		from = netip.PrefixFrom(from, 64).Masked().Addr() // One subscriber has a whole /64.
	}
	name = strings.ToLower(name)
	return attempt{
		pair:    counter{digest("pair " + from.String() + " " + name), perAccountAndAddress},
		account: counter{digest("account " + name), perAccount},
		address: counter{digest("address " + from.String()), perAddress},
	}
}

// charge counts the attempt before its password is looked at, so that parallel ones gain nothing.
// It returns the counters that it shares with others.
func (a attempt) charge(ctx context.Context, q *db.Queries) (shared []counter, err error) {
	known, err := q.KnownAddressExists(ctx, a.pair.key)
	if err != nil {
		return nil, err
	}
	if !known {
		shared = []counter{a.address, a.account}
	}
	for _, c := range append([]counter{a.pair}, shared...) {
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

// trust notes that the account's owner is at this address.
func (a attempt) trust(ctx context.Context, q *db.Queries) error {
	if err := q.PasswordAttemptsClear(ctx, a.pair.key); err != nil {
		return err
	}
	return q.KnownAddressRemember(ctx, a.pair.key)
}

// tryPassword reports, within the limits, whether the password is the stored one.
func (s *Service) tryPassword(ctx context.Context, try attempt, password string, stored *string) (bool, error) {
	var shared []counter
	err := s.inTx(ctx, func(q *db.Queries) (err error) {
		shared, err = try.charge(ctx, q)
		return err
	})
	if err != nil {
		return false, err
	}
	if right, err := s.passwords.matches(ctx, password, stored); err != nil || !right {
		return false, err
	}
	return true, s.inTx(ctx, func(q *db.Queries) error {
		if err := try.trust(ctx, q); err != nil {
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
