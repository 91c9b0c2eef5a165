package web

import (
	"context"
	"net/http"
	"time"

	"github.com/alexedwards/scs/pgxstore"
	"github.com/alexedwards/scs/v2"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
)

// A session has no idle timeout, which would cost a write on every request.
const sessionLifetime = 7 * 24 * time.Hour

var errSignedOut = fault.Unauthenticated.New("Your session has ended. Sign in again.")

func (s *server) newSessions() *scs.SessionManager {
	sessions := scs.New()
	sessions.Store = pgxstore.NewWithCleanupInterval(s.Pool, 0) // auth.Service.Sweep removes the expired.
	sessions.HashTokenInStore, sessions.Lifetime, sessions.ErrorFunc = true, sessionLifetime, s.fail
	sessions.Cookie.Name, sessions.Cookie.Secure = s.cookieName("session"), s.https()
	return sessions
}

// startSession renews the session token at sign-in, which prevents session fixation.
func (s *server) startSession(ctx context.Context, session auth.Session) error {
	if err := s.sessions.RenewToken(ctx); err != nil {
		return err
	}
	s.sessions.Put(ctx, "user", session.UserID)
	s.sessions.Put(ctx, "epoch", session.Epoch)
	return nil
}

// sessionActor looks up the rights of the session that is loaded in ctx.
func (s *server) sessionActor(ctx context.Context) (auth.Actor, error) {
	user := s.sessions.GetInt64(ctx, "user")
	if user == 0 {
		return auth.Actor{}, errSignedOut
	}
	return s.Auth.ActorForSession(ctx, user, s.sessions.GetInt64(ctx, "epoch"))
}

type actorKey struct{}

// actorOf returns the signed-in user. Outside requireSession it is the zero Actor, which has no rights.
func actorOf(r *http.Request) auth.Actor {
	actor, _ := r.Context().Value(actorKey{}).(auth.Actor)
	return actor
}

func (s *server) requireSession(next http.Handler) http.Handler {
	return s.handle(func(w http.ResponseWriter, r *http.Request) error {
		actor, err := s.sessionActor(r.Context())
		if err == nil {
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), actorKey{}, actor)))
		}
		return err
	})
}
