package api

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/casing"

	"vaglio/internal/service/auth"
)

const (
	// A JSON body has room for a selection of some 300,000 findings.
	maxBodyBytes = 16 << 20
	maxBodyTime  = time.Minute
)

// ByID is the input, or a part of the input, of an endpoint with {id} in its path.
type ByID struct {
	ID int64 `path:"id"`
}

// ByName is the same for {name}.
type ByName struct {
	Name string `path:"name"`
}

// identified is the input of an endpoint with {id} and a JSON body.
type identified[Body any] struct {
	ByID
	Body Body
}

// named is the same for {name}.
type named[Body any] struct {
	ByName
	Body Body
}

// Limited is a part of the input of a list.
type Limited struct {
	Limit int `query:"limit" minimum:"1" maximum:"1000" default:"50"`
}

type list[Item any] struct {
	Items []Item `json:"items"`
}

func listOf[Item any](items []Item, err error) (list[Item], error) { return list[Item]{items}, err }

// paged is a list of things with ids, the latest first.
type paged[Item any] struct {
	Items      []Item `json:"items"`
	NextCursor *int64 `json:"next_cursor" doc:"The cursor of the next page, which may be empty, or null."`
}

func pageOf[Item any](items []Item, limit int, id func(Item) int64) paged[Item] {
	if len(items) < limit {
		return paged[Item]{Items: items}
	}
	return paged[Item]{items, new(id(items[len(items)-1]))}
}

// endpoint describes an operation such as "GET /scans/{id}". Its id comes from the summary.
func endpoint(route, summary string, options ...func(*huma.Operation)) huma.Operation {
	method, path, _ := strings.Cut(route, " ")
	operation := huma.Operation{
		Method: method, Path: path, Summary: summary, OperationID: casing.Kebab(strings.ReplaceAll(summary, "'", "")),
		MaxBodyBytes: maxBodyBytes, BodyReadTimeout: maxBodyTime,
	}
	for _, option := range options {
		option(&operation)
	}
	return operation
}

func created(operation *huma.Operation)  { operation.DefaultStatus = http.StatusCreated }
func accepted(operation *huma.Operation) { operation.DefaultStatus = http.StatusAccepted }

// answer registers an endpoint whose result is sent as JSON.
func answer[In, Out any](s *server, operation huma.Operation, run func(context.Context, auth.Actor, *In) (Out, error)) {
	type output struct{ Body Out }
	register(s, operation, func(ctx context.Context, actor auth.Actor, in *In) (*output, error) {
		body, err := run(ctx, actor, in)
		return &output{body}, err
	})
}

// perform registers an endpoint that answers 204.
func perform[In any](s *server, operation huma.Operation, run func(context.Context, auth.Actor, *In) error) {
	register(s, operation, func(ctx context.Context, actor auth.Actor, in *In) (*struct{}, error) {
		return nil, run(ctx, actor, in)
	})
}

// send registers an endpoint that writes its own body, after call.begin. A later error aborts the connection, so that
// the client cannot mistake a truncated body for a complete one.
func send[In any](s *server, operation huma.Operation, mediaTypes []string, run func(context.Context, auth.Actor, *In) error) {
	content := map[string]*huma.MediaType{}
	for _, mediaType := range mediaTypes {
		content[mediaType] = &huma.MediaType{}
	}
	operation.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: content}}
	register(s, operation, func(ctx context.Context, actor auth.Actor, in *In) (*huma.StreamResponse, error) {
		err := run(ctx, actor, in)
		if call := callOf(ctx); err != nil && call.begun {
			s.logFailure(call.request, err)
			panic(http.ErrAbortHandler)
		}
		return &huma.StreamResponse{Body: func(huma.Context) {}}, err
	})
}

func register[In, Out any](s *server, operation huma.Operation, run func(context.Context, auth.Actor, *In) (*Out, error)) {
	operation.Tags = []string{s.group}
	huma.Register(s.api, operation, func(ctx context.Context, in *In) (*Out, error) {
		call := callOf(ctx)
		out, err := run(ctx, call.actor, in)
		if err != nil {
			return nil, s.explain(call.request, err)
		}
		return out, nil
	})
}
