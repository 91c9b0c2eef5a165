package web

import (
	"net/http"
	"strconv"

	"github.com/go-chi/chi/v5"

	"vaglio/internal/model/fault"
)

var errNoPage = fault.NotFound.New("There is no page at this address.")

// handler answers a request, or returns the error that fail then shows.
type handler func(w http.ResponseWriter, r *http.Request) error

// routes is where an area registers its handlers.
type routes struct {
	server *server
	router chi.Router
}

func (r routes) get(pattern string, h handler) { r.router.Get(pattern, r.server.handle(h)) }

// post registers the handler of a form, which is parsed and in r.PostForm by then.
func (r routes) post(pattern string, h handler) { r.router.Post(pattern, r.server.handle(h)) }

// upload registers a POST whose handler reads the body itself, and bounds it.
func (r routes) upload(pattern string, h handler) {
	r.router.With(endStalledUploads(stallLimit)).Post(pattern, r.server.handle(h))
}

// admin returns routes that only admins reach.
func (r routes) admin() routes {
	return routes{r.server, r.router.With(func(next http.Handler) http.Handler {
		return r.server.handle(func(w http.ResponseWriter, r *http.Request) error {
			err := actorOf(r).RequireAdmin()
			if err == nil {
				next.ServeHTTP(w, r)
			}
			return err
		})
	})}
}

func (s *server) handle(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := h(w, r); err != nil {
			s.fail(w, r, err)
		}
	}
}

func noPage(http.ResponseWriter, *http.Request) error { return errNoPage }

// pathID is the {id} of the route. Anything but a number gives 0, which no row has.
func pathID(r *http.Request) int64 { return wholeNumber(chi.URLParam(r, "id")) }

// wholeNumber reads an id or a revision that a page wrote. Anything else gives 0.
func wholeNumber(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0
	}
	return n
}
