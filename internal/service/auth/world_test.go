package auth

import (
	"context"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var (
	home          = address(1)
	password      = strings.Repeat("first ", 3)
	otherPassword = strings.Repeat("second ", 3)
)

// address returns one from the range that is kept for documentation. Nothing connects to it.
func address(n int) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, byte(n)}) }

// world is a Service on a fresh database with the projects shop and blog.
type world struct {
	*Service
	t          *testing.T
	ctx        context.Context
	shop, blog int64
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{Service: New(pgtest.Pool(t)), t: t, ctx: t.Context()}
	w.shop, w.blog = w.project("shop"), w.project("blog")
	return w
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func errOf[T any](_ T, err error) error { return err }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (w *world) refused(what string, code fault.Code, err error) {
	w.t.Helper()
	if !fault.Is(err, code) {
		w.t.Errorf("%s: got error %v, want %s", what, err, code)
	}
}

func (w *world) exec(statement string, args ...any) {
	must(w.pool.Exec(w.ctx, statement, args...))
}

func (w *world) number(query string, args ...any) (n int64) {
	check(w.pool.QueryRow(w.ctx, query, args...).Scan(&n))
	return n
}

func (w *world) project(name string) int64 {
	return w.number("INSERT INTO projects (name, default_branch, policy, engines) VALUES ($1, 'main', '{}', '{}') RETURNING id", name)
}

// user makes an account that is an admin, has a role in shop, or has nothing.
func (w *world) user(name string, role Role) Session {
	invitation := NewInvitation{Role: role}
	if role != "" && role != Admin {
		invitation.Project = "shop"
	}
	return must(w.Redeem(w.ctx, must(w.Invite(w.ctx, Operator(), invitation)).Secret, name, password, home))
}

func (w *world) resume(session Session) (Actor, error) {
	return w.ActorForSession(w.ctx, session.UserID, session.Epoch)
}

func (w *world) actor(session Session) Actor { return must(w.resume(session)) }

func (w *world) token(maker Actor, role Role, project string) IssuedToken {
	return must(w.CreateToken(w.ctx, maker, NewToken{Name: "ci", Role: role, Project: project}))
}

func (w *world) bearer(token IssuedToken) Actor { return must(w.ActorForToken(w.ctx, token.Secret)) }

func (w *world) hasRoles(what string, actor Actor, admin bool, shop, blog Role) {
	w.t.Helper()
	equal(w.t, what, [3]any{actor.Admin, actor.RoleIn(w.shop), actor.RoleIn(w.blog)}, [3]any{admin, shop, blog})
}

// race starts n calls at once and counts their outcomes by code, with successes under "".
func race(n int, call func(i int) error) map[fault.Code]int {
	outcomes, start := map[fault.Code]int{}, make(chan struct{})
	var mutex sync.Mutex
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() {
			<-start
			var code fault.Code
			if err := call(i); err != nil {
				code = fault.From(err).Code
			}
			mutex.Lock()
			defer mutex.Unlock()
			outcomes[code]++
		})
	}
	close(start)
	calls.Wait()
	return outcomes
}
