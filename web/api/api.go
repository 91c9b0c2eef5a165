// Package api serves the JSON interface under /api/v1.
package api

import (
	"bytes"
	"context"
	"io"
	"path"
	"reflect"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/danielgtaylor/huma/v2/casing"
	"github.com/go-chi/chi/v5"
	"github.com/go-json-experiment/json"

	"vaglio/internal/service/app"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/export"
)

// groups has one line for each file of endpoints. The name is their tag in the OpenAPI document.
var groups = []struct {
	name     string
	register func(*server)
}{
	{"Projects", (*server).projects},
	{"Submission", (*server).submission},
	{"Scans", (*server).scans},
	{"Findings", (*server).findings},
	{"Decisions", (*server).decisions},
	{"Standing", (*server).standing},
	{"Alerts", (*server).alerts},
	{"Rules", (*server).rules},
	{"Advice", (*server).advice},
	{"Downloads", (*server).downloads},
	{"Jobs", (*server).jobs},
	{"Gaps", (*server).gaps},
	{"Advisories", (*server).advisories},
	{"Webhooks", (*server).webhooks},
	{"People", (*server).people},
	{"Description", (*server).description},
}

type server struct {
	*app.App
	api      huma.API
	stopping <-chan struct{}
	// group is the one being registered.
	group string
}

// configureHuma sets what huma keeps in package variables.
var configureHuma = sync.OnceFunc(func() {
	huma.NewError, huma.ValidateStrictCasing, huma.DefaultArrayNullable = refusalByHuma, true, false
})

// New returns the API's router. Streams and long waits end when stopping is closed.
func New(services *app.App, stopping <-chan struct{}) chi.Router {
	configureHuma()
	s, router := &server{App: services, stopping: stopping}, chi.NewRouter()
	router.Use(s.admit)
	router.NotFound(s.noSuchEndpoint)
	router.MethodNotAllowed(s.wrongMethod(router))
	s.api = humachi.New(router, huma.Config{
		Formats: map[string]huma.Format{jsonType: jsonFormat, "json": jsonFormat},
		OpenAPI: &huma.OpenAPI{
			Info:     &huma.Info{Title: "Vaglio", Version: services.Version},
			Servers:  []*huma.Server{{URL: "/api/v1"}},
			Security: []map[string][]string{{"token": {}}},
			Components: &huma.Components{
				Schemas:         huma.NewMapRegistry("#/components/schemas/", schemaNamer()),
				SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
			},
		},
	})
	for _, group := range groups {
		s.group = group.name
		group.register(s)
	}
	return router
}

const jsonType = "application/json"

var jsonFormat = huma.Format{
	Marshal: func(w io.Writer, value any) error {
		if err := json.MarshalWrite(w, value, export.JSONOptions); err != nil {
			return err
		}
		_, err := io.WriteString(w, "\n")
		return err
	},
	Unmarshal: func(data []byte, value any) error {
		return json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), value)
	},
}

// schemaNamer names a schema after its type, and tells apart types of one name from several packages.
func schemaNamer() func(reflect.Type, string) string {
	owners := map[string]reflect.Type{}
	return func(t reflect.Type, hint string) string {
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		name := huma.DefaultSchemaNamer(t, hint)
		if t.Kind() != reflect.Struct || t.Name() == "" {
			return name
		}
		for owners[name] != nil && owners[name] != t {
			name = casing.Camel(path.Base(t.PkgPath())) + name
		}
		owners[name] = t
		return name
	}
}

func (s *server) description() {
	document := sync.OnceValues(s.api.OpenAPI().MarshalJSON)
	send(s, endpoint("GET /openapi.json", "Describe the API"), []string{"application/openapi+json"},
		func(ctx context.Context, _ auth.Actor, _ *struct{}) error {
			data, err := document()
			if err == nil {
				_, err = callOf(ctx).begin("application/openapi+json").Write(data)
			}
			return err
		})
}
