package web

import (
	"context"
	"net/http"
	"time"
)

// readyTime limits how long a readiness probe waits for the database.
const readyTime = 5 * time.Second

// Health is the liveness probe. It checks nothing but that the process answers.
func Health(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) }

// Readiness answers 200 while the database is reachable, which is all that is needed to accept work.
func Readiness(ready func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), readyTime)
		defer cancel()
		if ready(ctx) != nil {
			http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
			return
		}
		Health(w, r)
	}
}
