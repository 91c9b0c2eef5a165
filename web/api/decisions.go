package api

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
)

// Choice is review.Choice as a part of a body.
type Choice struct {
	State     finding.State `json:"state" enum:"open,needs_review,gate_exempt,accepted_risk,ignore,false_positive,fixed"`
	Reason    string        `json:"reason,omitempty" doc:"Required except for open and needs_review."`
	ExpiresAt *time.Time    `json:"expires_at,omitempty" doc:"For gate_exempt and accepted_risk."`
}

type singleDecision struct {
	Choice
	ExpectedRevision int32 `json:"expected_revision" doc:"The finding's revision."`
}

type selectionDecision struct {
	Choice
	Findings []review.Expected `json:"findings" minItems:"1"`
}

type matchingDecision struct {
	Choice
	ExpectedRevision int64 `json:"expected_revision" doc:"The scan's findings_revision."`
}

type undoing struct {
	Revision int64 `json:"revision" doc:"The findings_revision that your decision gave the scan."`
}

type reapplication struct {
	ExpectedRevision int64  `json:"expected_revision" doc:"The scan's findings_revision."`
	ExpectedDigest   string `json:"expected_digest,omitempty" minLength:"1" doc:"The preview's digest. Without it, whatever carries over by now is applied."`
}

func (s *server) decisions() {
	s.decisionImport()
	answer(s, endpoint("POST /findings/{id}/decision", "Decide on a finding"),
		func(ctx context.Context, actor auth.Actor, in *identified[singleDecision]) (apitype.Finding, error) {
			return s.Review.Decide(ctx, actor, review.Expected{ID: in.ID, Revision: in.Body.ExpectedRevision}, review.Choice(in.Body.Choice))
		})
	answer(s, endpoint("POST /scans/{id}/decisions", "Decide on a selection"),
		func(ctx context.Context, actor auth.Actor, in *identified[selectionDecision]) (review.Applied, error) {
			return s.Review.DecideEach(ctx, actor, in.ID, in.Body.Findings, review.Choice(in.Body.Choice))
		})
	answer(s, endpoint("POST /scans/{id}/decisions/matching", "Decide on all that match", filtered),
		func(ctx context.Context, actor auth.Actor, in *identified[matchingDecision]) (review.Applied, error) {
			filter, err := strictFilter(callOf(ctx).query)
			if err != nil {
				return review.Applied{}, err
			}
			return s.Review.DecideMatching(ctx, actor, in.ID, filter, in.Body.ExpectedRevision, review.Choice(in.Body.Choice))
		})
	answer(s, endpoint("POST /scans/{id}/undo", "Undo a decision of your own"),
		func(ctx context.Context, actor auth.Actor, in *identified[undoing]) (review.Applied, error) {
			return s.Review.Undo(ctx, actor, in.ID, in.Body.Revision)
		})
	answer(s, endpoint("GET /scans/{id}/reapply", "Preview reapplying"),
		func(ctx context.Context, actor auth.Actor, in *ByID) (review.Preview, error) {
			return s.Review.Preview(ctx, actor, in.ID)
		})
	answer(s, endpoint("POST /scans/{id}/reapply", "Reapply earlier decisions"),
		func(ctx context.Context, actor auth.Actor, in *identified[reapplication]) (review.Applied, error) {
			return s.Review.Reapply(ctx, actor, in.ID, in.Body.ExpectedRevision, in.Body.ExpectedDigest)
		})
}

// strictFilter refuses unknown keys and empty values, which a list ignores. A typo or an unset shell variable must not
// make a decision apply to every finding.
func strictFilter(query url.Values) (review.Filter, error) {
	for key, values := range query {
		if !slices.ContainsFunc(filterParameters, func(parameter [2]string) bool { return parameter[0] == key }) {
			return review.Filter{}, fault.InvalidRequest.New("%.40q is not a filter. Nothing was changed.", key)
		}
		if slices.ContainsFunc(values, func(value string) bool { return strings.TrimSpace(strings.ReplaceAll(value, ",", "")) == "" }) {
			return review.Filter{}, fault.InvalidRequest.New("The filter %s is empty. Leave it out to match any. Nothing was changed.", key)
		}
	}
	return review.ParseFilter(query)
}
