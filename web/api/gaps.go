package api

import (
	"context"

	"vaglio/internal/service/auth"
	"vaglio/internal/service/gap"
)

type gapAcceptance struct {
	Names  []string `json:"names" doc:"Gaps as a scan's coverage names them. A name that ends in /* or :* stands for a folder or a whole kind."`
	Reason string   `json:"reason,omitempty" doc:"Why these dependencies may stay unchecked. It is required."`
}

type gapWithdrawal struct {
	ByName
	Gap string `query:"gap" required:"true" doc:"The name that was accepted."`
}

func (s *server) gaps() {
	answer(s, endpoint("GET /projects/{name}/accepted-gaps", "List a project's accepted gaps"),
		func(ctx context.Context, actor auth.Actor, in *ByName) (list[gap.Accepted], error) {
			return listOf(s.Gaps.List(ctx, actor, in.Name))
		})
	answer(s, endpoint("POST /projects/{name}/accepted-gaps", "Accept gaps for later scans"),
		func(ctx context.Context, actor auth.Actor, in *named[gapAcceptance]) (list[gap.Accepted], error) {
			return listOf(s.Gaps.Accept(ctx, actor, in.Name, in.Body.Names, in.Body.Reason))
		})
	perform(s, endpoint("DELETE /projects/{name}/accepted-gaps", "Take back the acceptance of a gap"),
		func(ctx context.Context, actor auth.Actor, in *gapWithdrawal) error {
			return s.Gaps.Withdraw(ctx, actor, in.Name, in.Gap)
		})
}
