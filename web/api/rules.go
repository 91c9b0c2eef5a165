package api

import (
	"context"

	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/service/rule"
)

type ruleDraft struct {
	review.RuleMatch
	Choice
	ScanID int64 `json:"scan_id,omitempty" doc:"A scan to apply it to at once, beside the default branch's and the releases'."`
}

type rulePreviewInput struct {
	ByName
	Scanner string `query:"scanner" required:"true"`
	Rule    string `query:"rule" required:"true"`
	Path    string `query:"path" doc:"A pattern as for exclusions. Any path unless given."`
	ScanID  int64  `query:"scan_id"`
}

func (s *server) rules() {
	answer(s, endpoint("GET /projects/{name}/rules", "List standing rules"),
		func(ctx context.Context, actor auth.Actor, in *ByName) (list[rule.Rule], error) {
			return listOf(s.Rules.List(ctx, actor, in.Name))
		})
	answer(s, endpoint("GET /projects/{name}/rules/preview", "Preview a standing rule"),
		func(ctx context.Context, actor auth.Actor, in *rulePreviewInput) (review.RulePreview, error) {
			return s.Rules.Preview(ctx, actor, in.Name, rule.Draft{RuleMatch: review.RuleMatch{Scanner: in.Scanner, Rule: in.Rule, Path: in.Path}, ScanID: in.ScanID})
		})
	answer(s, endpoint("POST /projects/{name}/rules", "Make a standing rule", created),
		func(ctx context.Context, actor auth.Actor, in *named[ruleDraft]) (rule.Rule, error) {
			return s.Rules.Create(ctx, actor, in.Name, rule.Draft{RuleMatch: in.Body.RuleMatch, Choice: review.Choice(in.Body.Choice), ScanID: in.Body.ScanID})
		})
	perform(s, endpoint("DELETE /projects/{name}/rules/{id}", "Remove a standing rule"),
		func(ctx context.Context, actor auth.Actor, in *struct {
			ByName
			ByID
		}) error {
			return s.Rules.Remove(ctx, actor, in.Name, in.ID)
		})
}
