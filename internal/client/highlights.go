package client

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
)

const (
	shownFindings = 20
	shownFixed    = 10
)

// Highlights are the few findings that are shown with a verdict.
type Highlights struct {
	// Blocking has the worst of the findings behind the gate's reasons.
	Blocking     []apitype.Finding `json:"blocking"`
	MoreBlocking bool              `json:"more_blocking"`
	// Found has the worst of what was found although the verdict is incomplete.
	Found     []apitype.Finding `json:"found"`
	MoreFound bool              `json:"more_found"`
}

func (c *Client) highlights(ctx context.Context, verdict gate.Verdict, from []Selection) (h Highlights, err error) {
	switch verdict.Outcome { //nolint:exhaustive // The other verdicts need no findings to explain them.
	case gate.Fail:
		var filters []string
		for _, reason := range verdict.Reasons {
			if reason.Filter != "" {
				filters = append(filters, reason.Filter)
			}
		}
		h.Blocking, h.MoreBlocking, err = c.worstFindings(ctx, from, filters...)
	case gate.Incomplete:
		h.Found, h.MoreFound, err = c.foundSoFar(ctx, from)
	}
	return h, err
}

// worstFindings returns the worst findings that match any of the filters, and whether there are more.
func (c *Client) worstFindings(ctx context.Context, from []Selection, filters ...string) (found []apitype.Finding, more bool, err error) {
	seen := repeats{}
	for _, selection := range from {
		var matching []apitype.Finding
		for _, filter := range filters {
			var page apitype.Page
			path := fmt.Sprintf("/scans/%d/findings?%s&%s", selection.ScanID, selection.narrow(url.Values{"limit": {fmt.Sprint(shownFindings + 1)}}).Encode(), filter)
			if err := c.call(ctx, http.MethodGet, path, &page); err != nil {
				return nil, false, err
			}
			matching = append(matching, page.Items...)
		}
		found = append(found, slices.DeleteFunc(matching, func(f apitype.Finding) bool { return seen.has(selection, &f) })...)
	}
	slices.SortFunc(found, func(a, b apitype.Finding) int {
		return cmp.Or(cmp.Compare(a.Severity.Rank(), b.Severity.Rank()), cmp.Compare(a.ID, b.ID))
	})
	found = slices.CompactFunc(found, func(a, b apitype.Finding) bool { return a.ID == b.ID })
	return found[:min(len(found), shownFindings)], len(found) > shownFindings, nil
}

// foundSoFar lists secrets before the other findings, because a leaked key cannot wait until the scan is repaired.
func (c *Client) foundSoFar(ctx context.Context, from []Selection) (found []apitype.Finding, more bool, err error) {
	toReview := url.Values{"state": finding.CountedStates()}.Encode()
	found, _, err = c.worstFindings(ctx, from, toReview+"&doubtful=false&category="+string(finding.Secret))
	if err != nil {
		return nil, false, err
	}
	worst, more, err := c.worstFindings(ctx, from, toReview)
	for _, next := range worst {
		if !slices.ContainsFunc(found, func(f apitype.Finding) bool { return f.ID == next.ID }) {
			found = append(found, next)
		}
	}
	return found[:min(len(found), shownFindings)], more || len(found) > shownFindings, err
}
