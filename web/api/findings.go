package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
)

// filterParameters documents what review.ParseFilter reads.
var filterParameters = [][2]string{
	{"state", "Any of these states, joined by commas. All unless given."},
	{"severity", "Any of these severities, joined by commas."},
	{"category", "Any of these categories, joined by commas."},
	{"scanner", "Repeat it for several."},
	{"rule", "Repeat it for several."},
	{"package", "name@version. Repeat it for several."},
	{"path", "A prefix of the path."},
	{"file", "The whole path."},
	{"no_file", "true: only findings without a path."},
	{"lines", "With file: a range such as 10-14 that the finding touches."},
	{"secret", "A finding's metadata.secret_id."},
	{"always_blocked", "true or false: of a kind that the policy always blocks."},
	{"q", "Text that is shown of a finding or in its decision's reason, in either case."},
	{"new", "true or false: not in the baseline."},
	{"against", "A scan to judge new against, instead of the baseline."},
	{"regression", "true or false: was decided as fixed before."},
	{"suppressed_in_source", "true or false."},
	{"exploited", "true or false: known to be exploited."},
	{"min_epss", "A vulnerability with at least this probability of exploitation, from 0 to 1."},
	{"doubtful", "true or false: a match that may be no secret, which the gate does not count as one."},
	{"advice", "Any of these assessments by the Advisor, joined by commas. Not for decisions."},
}

func filtered(operation *huma.Operation) {
	for _, parameter := range filterParameters {
		operation.Parameters = append(operation.Parameters, &huma.Param{
			Name: parameter[0], In: "query", Description: parameter[1], Schema: &huma.Schema{Type: huma.TypeString},
		})
	}
}

// Sorted is the parameter of a list that can put the greatest threats first.
type Sorted struct {
	Sort apitype.Sort `query:"sort" enum:"exploited,epss" doc:"exploited: the known exploited first, then by EPSS. epss: the highest EPSS first."`
}

type findingsInput struct {
	ByID
	Limited
	Sorted
	Cursor   string   `query:"cursor" doc:"From an earlier page. It holds only at that page's findings_revision."`
	Revision int64    `query:"revision" minimum:"0" doc:"With cursor: go on at this findings_revision, after collection_changed."`
	Counts   []string `query:"counts" enum:"state,severity,category,scanner,rule,package,new,regression,suppressed_in_source,doubtful,exploited,advice" doc:"Also count the matches per value of these."`
}

type groupsInput struct {
	ByID
	Limited
	By     string `query:"by" required:"true" enum:"rule,file,package"`
	Offset int    `query:"offset" minimum:"0"`
}

type findingDeletion struct {
	ExpectedRevision int32  `json:"expected_revision" doc:"The finding's revision."`
	Reason           string `json:"reason,omitempty" doc:"Required."`
}

func (s *server) findings() {
	answer(s, endpoint("GET /scans/{id}/findings", "List findings", filtered),
		func(ctx context.Context, actor auth.Actor, in *findingsInput) (apitype.Page, error) {
			filter, err := review.ParseFilter(callOf(ctx).query)
			if err != nil {
				return apitype.Page{}, err
			}
			query := review.Query{Filter: filter, Sort: in.Sort, Limit: in.Limit, Cursor: in.Cursor, Revision: in.Revision}
			for _, name := range in.Counts {
				query.Counts = append(query.Counts, facet.Name(name))
			}
			return s.Review.List(ctx, actor, in.ID, query)
		})
	answer(s, endpoint("GET /scans/{id}/groups", "Group findings", filtered),
		func(ctx context.Context, actor auth.Actor, in *groupsInput) (review.Groups, error) {
			filter, err := review.ParseFilter(callOf(ctx).query)
			if err != nil {
				return review.Groups{}, err
			}
			return s.Review.Groups(ctx, actor, in.ID, filter, in.By, in.Offset, in.Limit)
		})
	answer(s, endpoint("GET /findings/{id}", "Get a finding"),
		func(ctx context.Context, actor auth.Actor, in *ByID) (review.Detail, error) {
			return s.Review.Get(ctx, actor, in.ID)
		})
	perform(s, endpoint("DELETE /findings/{id}", "Delete a finding"),
		func(ctx context.Context, actor auth.Actor, in *identified[findingDeletion]) error {
			return s.Review.Delete(ctx, actor, review.Expected{ID: in.ID, Revision: in.Body.ExpectedRevision}, in.Body.Reason)
		})
}
