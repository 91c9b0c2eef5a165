package api

import (
	"context"
	"strings"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/standing"
)

type gateInput struct {
	ByName
	Branch  string  `query:"branch" doc:"The default branch unless one of the three is given."`
	Commit  string  `query:"commit" doc:"The whole id, as it was submitted."`
	Release string  `query:"release"`
	Wait    float64 `query:"wait" minimum:"0" doc:"Seconds to wait for unfinished scans, a first scan and required scanners, at most an hour."`
}

type upgradesInput struct {
	ByName
	Branch  string `query:"branch" doc:"The default branch unless this or a release is given."`
	Release string `query:"release"`
}

type releasesInput struct {
	ByName
	Limited
}

type partRetirement struct {
	ByName
	ByID
	Body struct {
		ScanID int64 `json:"scan_id" doc:"The part's scan_id. If it has reported again since, nothing is retired."`
	}
}

type releaseRetirement struct {
	Release string `json:"release"`
}

func (s *server) standing() {
	answer(s, endpoint("GET /projects/{name}/gate", "Judge a branch, a commit or a release"), s.awaitGate)
	perform(s, endpoint("POST /projects/{name}/parts/{id}/retire", "Retire a part"),
		func(ctx context.Context, actor auth.Actor, in *partRetirement) error {
			return s.Standing.RetirePart(ctx, actor, in.Name, in.ID, in.Body.ScanID)
		})
	answer(s, endpoint("GET /projects/{name}/upgrades", "List what to upgrade"),
		func(ctx context.Context, actor auth.Actor, in *upgradesInput) (apitype.Upgrades, error) {
			return s.Upgrades.List(ctx, actor, in.Name, in.Branch, in.Release)
		})
	answer(s, endpoint("GET /projects/{name}/releases", "List releases"),
		func(ctx context.Context, actor auth.Actor, in *releasesInput) (list[apitype.Release], error) {
			return listOf(s.Standing.Releases(ctx, actor, in.Name, in.Limit))
		})
	perform(s, endpoint("POST /projects/{name}/releases/retire", "Retire a release"),
		func(ctx context.Context, actor auth.Actor, in *named[releaseRetirement]) error {
			return s.Standing.RetireRelease(ctx, actor, in.Name, in.Body.Release)
		})
	answer(s, endpoint("GET /scans/{id}/fixed", "List what a scan fixed"),
		func(ctx context.Context, actor auth.Actor, in *ByID) (list[apitype.Finding], error) {
			return listOf(s.Scans.Fixed(ctx, actor, in.ID))
		})
}

func (s *server) awaitGate(ctx context.Context, actor auth.Actor, in *gateInput) (apitype.ProjectGate, error) {
	call := callOf(ctx)
	// An unset shell variable must not turn a question about a commit into one about the default branch.
	for key := range call.query {
		if key != "wait" && (key != "branch" && key != "commit" && key != "release" || strings.TrimSpace(call.query.Get(key)) == "") {
			return apitype.ProjectGate{}, fault.InvalidRequest.New("The parameter %.40q is empty or unknown. Give one of branch, commit and release, or none for the default branch.", key)
		}
	}
	subject := standing.Subject{Branch: in.Branch, Commit: strings.TrimSpace(in.Commit), Release: strings.TrimSpace(in.Release)}
	judged, err := s.Standing.Await(ctx, actor, in.Name, subject, time.Duration(min(in.Wait, maxWait.Seconds())*float64(time.Second)), s.stopping)
	if err != nil || in.Wait == 0 {
		return judged, err
	}
	// The token may have lost its rights meanwhile.
	if actor, err = s.authenticate(call.request); err == nil {
		_, err = s.Projects.Get(ctx, actor, in.Name)
	}
	return judged, err
}
