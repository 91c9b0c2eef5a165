package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"vaglio/internal/model/apitype"
)

// PreviewDecisions asks what a file of decisions would do to a scan.
func (c *Client) PreviewDecisions(ctx context.Context, scanID int64, file Input) (preview apitype.DecisionImport, err error) {
	err = c.retry(ctx, func() error { return c.sendDecisions(ctx, scanID, "preview=true", file, &preview) })
	return preview, err
}

// ImportDecisions records them, if the scan is still at that revision. It does not retry: a repeat would look like a conflict.
func (c *Client) ImportDecisions(ctx context.Context, scanID, revision int64, file Input) (done apitype.DecisionImport, err error) {
	err = c.sendDecisions(ctx, scanID, fmt.Sprint("expected_revision=", revision), file, &done)
	return done, err
}

func (c *Client) sendDecisions(ctx context.Context, scanID int64, query string, file Input, reply *apitype.DecisionImport) error {
	request, err := c.request(ctx, http.MethodPost, fmt.Sprintf("/scans/%d/decisions/import?%s", scanID, query), io.NewSectionReader(file.file, 0, file.size))
	if err != nil {
		return err
	}
	request.ContentLength = file.size
	request.Header.Set("Expect", "100-continue")
	return c.decode(request, reply)
}

// DecisionsText lists a file's decisions by what becomes of them.
func DecisionsText(result apitype.DecisionImport, applied bool) string {
	var text strings.Builder
	for _, group := range apitype.ImportOutcomes {
		more := result.Outcomes[group.Outcome]
		if more == 0 {
			continue
		}
		fmt.Fprintf(&text, "%s: %d\n", group.Meaning, more)
		for _, entry := range result.Entries {
			if entry.Outcome == group.Outcome {
				text.WriteString("  - " + Line(string(entry.State)+" "+entry.Entry) + "\n")
				more--
			}
		}
		if more > 0 {
			fmt.Fprintf(&text, "  and %d more\n", more)
		}
	}
	if applied {
		return text.String() + fmt.Sprintf("Decided %s; %d unmatched.\n", counted(result.Applied, "finding"), result.Unmatched)
	}
	return text.String() + fmt.Sprintf("This would decide %s; %d unmatched. Nothing was changed: add --apply.\n", counted(result.Applied, "finding"), result.Unmatched)
}
