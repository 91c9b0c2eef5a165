package auth

import (
	"context"
	"net/netip"
	"strings"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/audit"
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
type passwordAttempt struct {
	accountAndAddress, account, address counter
	from                                netip.Addr
}

func newPasswordAttempt(name string, from netip.Addr) passwordAttempt {
	exact := from.Unmap()
	from = exact
	if from.Is6() {
		from = netip.PrefixFrom(from, 64).Masked().Addr() // One subscriber has a whole /64.
	}
	name = strings.ToLower(name)
	return passwordAttempt{
		accountAndAddress: counter{digest("pair " + from.String() + " " + name), perAccountAndAddress},
		account:           counter{digest("account " + name), perAccount},
		address:           counter{digest("address " + from.String()), perAddress},
		from:              exact,
	}
}

// count records the attempt before the password is checked, so that parallel attempts cannot exceed the limits.
// It returns the per-address and per-account counters that it raised, to be refunded if the password is right,
// and whether this is the last attempt that a limit allows.
func (a passwordAttempt) count(ctx context.Context, q *db.Queries) (shared []counter, last bool, err error) {
	known, err := q.KnownAddressExists(ctx, a.accountAndAddress.key)
	if err != nil {
		return nil, false, err
	}
	if !known {
		shared = []counter{a.address, a.account}
	}
	for _, c := range append([]counter{a.accountAndAddress}, shared...) {
		counted, err := q.PasswordAttemptCount(ctx, c.key, throttleWindow)
		if err != nil {
			return nil, false, err
		}
		if counted.Attempts > c.limit {
			return nil, false, fault.Throttled.New("Too many wrong passwords. Try again in %d min.", counted.MinutesLeft)
		}
		last = last || counted.Attempts == c.limit
	}
	return shared, last, nil
}

// auditFailure records a wrong password, and the lockout that it begins. Throttled attempts are not recorded, so the
// limits also bound the log. Nor is a name without an account, which may be a password typed into the wrong field.
func (a passwordAttempt) auditFailure(ctx context.Context, q *db.Queries, user db.User, last bool) error {
	visitor, reason := Actor{Client: "anonymous", Name: user.Name}, "Wrong password"
	if user.ID == 0 {
		visitor.Name, reason = "(unknown)", "No such account"
	} else if user.Disabled {
		reason = "Disabled account"
	}
	if err := audit.Record(ctx, q, visitor.Did("session.refuse", nil, "%s, from %s", reason, a.from)); err != nil || !last {
		return err
	}
	return audit.Record(ctx, q, visitor.Did("session.lockout", nil, "Locked out after too many wrong passwords, the last from %s", a.from))
}

// rememberAddress records that the account's owner signed in from this address, and clears its failed attempts.
func (a passwordAttempt) rememberAddress(ctx context.Context, q *db.Queries) error {
	if err := q.PasswordAttemptsClear(ctx, a.accountAndAddress.key); err != nil {
		return err
	}
	return q.KnownAddressRemember(ctx, a.accountAndAddress.key)
}

// tryPassword reports whether the password is that of an enabled account. It fails if there were too many wrong ones.
func (s *Service) tryPassword(ctx context.Context, attempt passwordAttempt, password string, user db.User) (bool, error) {
	var shared []counter
	var last bool
	err := s.inTx(ctx, func(q *db.Queries) (err error) {
		shared, last, err = attempt.count(ctx, q)
		return err
	})
	if err != nil {
		return false, err
	}
	if right, err := s.passwords.matches(ctx, password, user.PasswordHash); err != nil {
		return false, err
	} else if !right || user.Disabled {
		return false, attempt.auditFailure(ctx, s.q, user, last)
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
