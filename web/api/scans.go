package api

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/export"
	"vaglio/internal/service/scan"
)

const (
	maxWait     = time.Hour
	eventStream = "text/event-stream"
)

type waitInput struct {
	ByID
	Wait float64 `query:"wait" minimum:"0" doc:"Seconds to wait for the scan to be final, at most an hour."`
}

type scansInput struct {
	ByName
	Limited
	Branch string `query:"branch" doc:"Given but empty, it lists the scans without a branch."`
	Cursor int64  `query:"cursor" minimum:"0"`
}

type componentsInput struct {
	ByID
	Limited
	Text       string `query:"q" doc:"Looked for in name, version, purl and licences."`
	Vulnerable bool   `query:"vulnerable" doc:"Only those with findings."`
	Cursor     int32  `query:"cursor" minimum:"0"`
}

type usesInput struct {
	Limited
	Text string `query:"q" required:"true" doc:"A part of name@version."`
}

func (s *server) scans() {
	answer(s, endpoint("GET /projects/{name}/scans", "List scans"),
		func(ctx context.Context, actor auth.Actor, in *scansInput) (paged[apitype.Scan], error) {
			listing := scan.Listing{Before: in.Cursor, Limit: in.Limit}
			if callOf(ctx).query.Has("branch") {
				listing.Branch = &in.Branch
			}
			scans, err := s.Scans.List(ctx, actor, in.Name, listing)
			return pageOf(scans, in.Limit, func(last apitype.Scan) int64 { return last.ID }), err
		})
	answer(s, endpoint("GET /scans/{id}", "Get or await a scan"), s.awaitScan)
	send(s, endpoint("GET /scans/{id}/events", "Follow a scan"), []string{eventStream}, s.followScan)
	perform(s, endpoint("DELETE /scans/{id}", "Delete a scan"),
		func(ctx context.Context, actor auth.Actor, in *identified[deletion]) error {
			return s.Scans.Delete(ctx, actor, in.ID, in.Body.ExpectedRevision, in.Body.Reason)
		})
	answer(s, endpoint("GET /scans/{id}/components", "List components"),
		func(ctx context.Context, actor auth.Actor, in *componentsInput) (paged[scan.Component], error) {
			found, err := s.Scans.Components(ctx, actor, in.ID, scan.ComponentQuery{Text: in.Text, OnlyVulnerable: in.Vulnerable, Start: in.Cursor, Limit: in.Limit})
			page := paged[scan.Component]{Items: found.Items}
			if found.Next != 0 {
				page.NextCursor = new(int64(found.Next))
			}
			return page, err
		})
	answer(s, endpoint("GET /packages", "Find the projects that use a package"),
		func(ctx context.Context, actor auth.Actor, in *usesInput) (list[scan.Use], error) {
			return listOf(s.Scans.Uses(ctx, actor, in.Text, in.Limit))
		})
}

func (s *server) awaitScan(ctx context.Context, actor auth.Actor, in *waitInput) (apitype.Scan, error) {
	current, err := s.Scans.Get(ctx, actor, in.ID)
	if err != nil || current.Final() || in.Wait == 0 {
		return current, err
	}
	waiting, stop := s.untilStopping(ctx)
	defer stop()
	latest, err := s.Scans.Wait(waiting, actor, in.ID, time.Duration(min(in.Wait, maxWait.Seconds())*float64(time.Second)))
	if err != nil && waiting.Err() != nil {
		return current, nil
	} else if err != nil {
		return latest, err
	}
	// The token may have lost its rights meanwhile.
	if actor, err = s.authenticate(callOf(ctx).request); err != nil {
		return latest, err
	}
	return latest, actor.Require(latest.ProjectID, auth.Viewer)
}

// followScan sends the scan as an event now and after each change, decisions included, until the client leaves.
func (s *server) followScan(ctx context.Context, _ auth.Actor, in *ByID) error {
	call := callOf(ctx)
	ctx, stop := s.untilStopping(ctx)
	defer stop()
	var previous []byte
	watcher := func(context.Context) (auth.Actor, error) { return s.authenticate(call.request) }
	err := s.Scans.Watch(ctx, watcher, in.ID, func(current apitype.Scan) error {
		data, err := json.Marshal(current, export.JSONOptions, json.Deterministic(true))
		if err != nil {
			return err
		}
		call.response.Header().Set("X-Accel-Buffering", "no")
		event := ":\n\n" // A comment keeps proxies from closing a quiet stream.
		if !bytes.Equal(data, previous) {
			event, previous = fmt.Sprintf("event: scan\ndata: %s\n\n", data), data
		}
		if _, err := fmt.Fprint(call.begin(eventStream), event); err != nil {
			return err
		}
		return http.NewResponseController(call.response).Flush()
	})
	switch {
	case !call.begun && ctx.Err() != nil:
		return fault.Unavailable.New("The server is stopping. Try again shortly.")
	case call.begun && (ctx.Err() != nil || fault.From(err).Code != fault.Internal):
		return nil // The client learns why when it connects again.
	}
	return err
}
