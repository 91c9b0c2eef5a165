package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
)

type decisionImportInput struct {
	ByID
	ExpectedRevision int64 `query:"expected_revision" doc:"The scan's findings_revision. Required unless this is a preview."`
	Preview          bool  `query:"preview" doc:"Answers what would be decided, and changes nothing."`
}

func (s *server) decisionImport() {
	operation := endpoint("POST /scans/{id}/decisions/import", "Import decisions")
	operation.RequestBody = &huma.RequestBody{
		Description: "SARIF, CycloneDX VEX, OpenVEX, DefectDojo's findings or GitHub's alerts.",
		Content:     map[string]*huma.MediaType{"application/octet-stream": {}},
	}
	importer := s.DecisionImporter()
	answer(s, operation, func(ctx context.Context, actor auth.Actor, in *decisionImportInput) (apitype.DecisionImport, error) {
		call := callOf(ctx)
		if in.Preview {
			plan, err := importer.Preview(ctx, actor, in.ID, call.request.Body)
			return plan.DecisionImport, err
		}
		if call.query.Get("expected_revision") == "" {
			return apitype.DecisionImport{}, fault.InvalidRequest.New("Give the scan's findings_revision as expected_revision, or ask for preview=true.")
		}
		return importer.Import(ctx, actor, in.ID, in.ExpectedRevision, call.request.Body)
	})
}
