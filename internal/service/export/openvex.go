package export

import (
	"bufio"
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
)

// openVEXStatuses has the states that OpenVEX can express. Every statement needs a status.
var openVEXStatuses = map[finding.State]string{
	finding.NeedsReview: "under_investigation", finding.AcceptedRisk: "affected", finding.FalsePositive: "not_affected", finding.Fixed: "fixed",
}

type openVEXStatement struct {
	Vulnerability struct {
		Name    string   `json:"name"`
		Aliases []string `json:"aliases,omitempty"`
	} `json:"vulnerability"`
	Products [1]struct {
		ID string `json:"@id"`
	} `json:"products"`
	Status        string `json:"status"`
	Justification string `json:"justification,omitzero"`
	Impact        string `json:"impact_statement,omitzero"`
	Action        string `json:"action_statement,omitzero"`
	Notes         string `json:"status_notes,omitzero"`
	Timestamp     string `json:"timestamp"`
}

// writeOpenVEX writes a statement for each decided advisory and package URL. OpenVEX knows no paths, so
// it leaves out a package whose findings in different places have different states.
func writeOpenVEX(ctx context.Context, w *bufio.Writer, from source) error {
	from.findings = from.findings.Only(facet.Category, string(finding.Vulnerability))
	states, written := agreement[[2]string]{}, map[[2]string]bool{}
	err := from.eachVulnerability(ctx, func(f *apitype.Finding, id string) { states.add([2]string{id, f.Metadata.PURL}, f.State) })
	if err != nil {
		return err
	}
	d := newDocument(w)
	d.member("@context", "https://openvex.dev/ns/v0.2.0")
	d.member("@id", uuid.New().URN())
	d.member("author", "The reviewers of "+from.scan.Project)
	d.member("timestamp", timestamp(time.Now()))
	d.member("version", 1)
	d.member("tooling", "Vaglio")
	d.array("statements", func() error {
		return from.each(ctx, func(f *apitype.Finding) error {
			key := [2]string{f.Rule, f.Metadata.PURL}
			if openVEXStatuses[f.State] == "" || f.Metadata.PURL == "" || states[key] != f.State || written[key] {
				return nil
			}
			written[key] = true
			statement := newStatement(f)
			for _, alias := range aliasesOf(f) {
				if states[[2]string{alias, f.Metadata.PURL}] == f.State {
					statement.Vulnerability.Aliases = append(statement.Vulnerability.Aliases, alias)
				}
			}
			return d.value(&statement)
		})
	})
	return d.tokens(jsontext.EndObject)
}

func newStatement(f *apitype.Finding) openVEXStatement {
	_, decidedAt := f.Decision.Decider()
	statement := openVEXStatement{Status: openVEXStatuses[f.State], Timestamp: timestamp(decidedAt)}
	statement.Vulnerability.Name, statement.Products[0].ID = f.Rule, f.Metadata.PURL
	switch f.State {
	case finding.FalsePositive:
		why, _ := justificationOf(f)
		statement.Justification, statement.Impact = why.openVEX, f.Decision.Reason
	case finding.AcceptedRisk:
		statement.Action = AcceptedRiskAction + f.Decision.Reason
	default:
		statement.Notes = f.Decision.Reason
	}
	return statement
}

// AcceptedRiskAction begins the action of a statement on an accepted risk, for which OpenVEX has no status.
const AcceptedRiskAction = "The risk is accepted: "
