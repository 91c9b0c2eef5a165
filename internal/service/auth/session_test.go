package auth

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/alexedwards/scs/pgxstore"

	"vaglio/internal/model/fault"
)

func TestSignIn(t *testing.T) {
	w := newWorld(t)
	joined := w.user("Reviewer", Reviewer)
	equal(t, "session", must(w.SignIn(w.ctx, " reviewer ", password, home)), joined)
	equal(t, "PHC strings", w.number("SELECT count(*) FROM users WHERE password_hash LIKE '$argon2id$v=19$m=19456,t=2,p=1$%'"), 1)
	for _, try := range [][2]string{
		{"reviewer", otherPassword}, {"reviewer", ""}, {"reviewer", strings.Repeat("a", 1<<20)}, {"nobody", password}, {"a\x00\xff", password}, {"", ""},
	} {
		equal(t, "the one answer for "+try[0], errors.Is(errOf(w.SignIn(w.ctx, try[0], try[1], home)), errSignIn), true)
	}
}

func TestPasswordHashes(t *testing.T) {
	slots, ctx := newHasher(), t.Context()
	composed, decomposed := strings.Repeat("\u00e9", 12), strings.Repeat("e\u0301", 12)
	stored := must(slots.hash(ctx, composed))
	equal(t, "another keyboard", must(slots.matches(ctx, decomposed, &stored)), true)
	equal(t, "salted", must(slots.hash(ctx, composed)) != stored, true)

	cheaper := emptyHash()
	cheaper.memoryKiB, cheaper.passes = 64, 3
	cheaper.key = must(slots.derive(ctx, password, cheaper))
	equal(t, "a hash of another cost", must(slots.matches(ctx, password, new(cheaper.String()))), true)
	for _, damaged := range []string{"", stored[:len(stored)-43], strings.Replace(stored, "t=2", "t=0", 1)} {
		equal(t, "damaged", errors.Is(errOf(slots.matches(ctx, composed, &damaged)), errStoredHash), true)
	}

	// With every slot taken nothing is hashed, and an unknown name waits for one like any other.
	for range concurrentHashes {
		slots <- struct{}{}
	}
	ended, cancel := context.WithCancel(ctx)
	cancel()
	for _, hash := range []*string{&stored, nil} {
		equal(t, "waits", errors.Is(errOf(slots.matches(ended, composed, hash)), context.Canceled), true)
	}
}

// mistype counts wrong passwords without the time of hashing them.
func (w *world) mistype(name string, from netip.Addr, times int) {
	for range times {
		_ = errOf(w.SignIn(w.ctx, name, strings.Repeat("a", 2000), from))
	}
}

func TestThrottleHoldsAcrossProcessesAndEnds(t *testing.T) {
	w := newWorld(t)
	w.user("reviewer", Reviewer)
	for _, name := range []string{"reviewer", "nobody"} {
		outcomes := race(perAccountAndAddress+5, func(int) error { return errOf(New(w.pool).SignIn(w.ctx, name, otherPassword, address(2))) })
		equal(t, "tried", outcomes[fault.Unauthenticated], perAccountAndAddress)
		equal(t, "throttled", outcomes[fault.Throttled], 5)
	}
	w.refused("even when right", fault.Throttled, errOf(w.SignIn(w.ctx, "REVIEWER", password, address(2))))
	w.mistype("reviewer", address(2), perAccount)
	must(w.SignIn(w.ctx, "reviewer", password, address(3))) // One address locks only itself out.
	w.exec("UPDATE password_attempts SET expires_at = now()")
	must(w.SignIn(w.ctx, "reviewer", password, address(2)))
}

func TestStrangersCannotLockTheOwnerOut(t *testing.T) {
	w := newWorld(t)
	w.user("reviewer", Reviewer)
	for i := range perAccount {
		w.mistype("reviewer", address(10+i), 1)
	}
	w.refused("a new address", fault.Throttled, errOf(w.SignIn(w.ctx, "reviewer", password, address(2))))
	must(w.SignIn(w.ctx, "reviewer", password, home))
	must(w.Redeem(w.ctx, must(w.ResetLink(w.ctx, Operator(), "reviewer")).Secret, "", otherPassword, address(2)))
	must(w.SignIn(w.ctx, "reviewer", otherPassword, address(2)))
}

func TestAnAddressIsThrottledAcrossNamesAndItsNetwork(t *testing.T) {
	w := newWorld(t)
	w.user("first", "")
	w.user("second", "")
	w.user("third", "")
	in := func(network, host int) netip.Addr {
		return netip.MustParseAddr(fmt.Sprintf("2001:db8:0:%d::%d", network, host))
	}
	for i := range perAddress - 1 {
		w.mistype(fmt.Sprint("name", i), in(1, i), 1)
	}
	must(w.SignIn(w.ctx, "first", password, in(1, 1)))
	must(w.SignIn(w.ctx, "second", password, in(1, 1))) // A success is not counted.
	w.mistype("last", in(1, 1), 1)
	w.refused("the same network", fault.Throttled, errOf(w.SignIn(w.ctx, "third", password, in(1, 999))))
	must(w.SignIn(w.ctx, "third", password, in(2, 1)))
}

func TestChangePasswordEndsOtherSessions(t *testing.T) {
	w := newWorld(t)
	other := w.user("reviewer", Reviewer)
	actor, reset := w.actor(other), must(w.ResetLink(w.ctx, Operator(), "reviewer"))
	w.refused("wrong", fault.PasswordWrong, errOf(w.ChangePassword(w.ctx, actor, otherPassword, otherPassword, home)))
	w.refused("short", fault.InvalidRequest, errOf(w.ChangePassword(w.ctx, actor, password, "short", home)))
	w.refused("by token", fault.Forbidden, errOf(w.ChangePassword(w.ctx, w.bearer(w.token(actor, Viewer, "")), password, otherPassword, home)))
	next := must(w.ChangePassword(w.ctx, actor, password, otherPassword, home))
	w.hasRoles("goes on", w.actor(next), false, Reviewer, "")
	w.refused("the other session", fault.Unauthenticated, errOf(w.resume(other)))
	w.refused("the reset link", fault.LinkInvalid, errOf(w.Link(w.ctx, reset.Secret)))
	equal(t, "the new password", must(w.SignIn(w.ctx, "reviewer", otherPassword, home)), next)
	w.mistype("reviewer", home, perAccountAndAddress)
	w.refused("throttled like sign-in", fault.Throttled, errOf(w.ChangePassword(w.ctx, actor, otherPassword, password, home)))
}

func TestSweepTakesOnlyWhatHasExpired(t *testing.T) {
	w := newWorld(t)
	fill := func(name string) {
		w.token(w.actor(w.user(name, Viewer)), Viewer, "")
		must(w.Invite(w.ctx, Operator(), NewInvitation{}))
		w.mistype(name, netip.Addr{}, 1)
		check(pgxstore.NewWithCleanupInterval(w.pool, 0).Commit(name, []byte(name), time.Now().Add(time.Hour)))
	}
	tables := map[string]string{"tokens": "expires_at", "links": "expires_at", "password_attempts": "expires_at", "known_addresses": "expires_at", "sessions": "expiry"}
	fill("old")
	fill("fresh")
	before := map[string]int64{}
	for table, column := range tables {
		before[table] = w.number("SELECT count(*) FROM " + table)
		w.exec(fmt.Sprintf("UPDATE %[1]s SET %[2]s = now() - interval '31 days' WHERE ctid = (SELECT ctid FROM %[1]s LIMIT 1)", table, column))
	}
	check(w.Sweep(w.ctx))
	for table := range tables {
		equal(t, table, w.number("SELECT count(*) FROM "+table), before[table]-1)
	}
}
