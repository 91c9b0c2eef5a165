package client

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
)

// requestDetails is what a pull request shows beyond the log.
type requestDetails struct {
	server string
	// newBlocking and newOthers have the worst of the new findings that are to review.
	newBlocking, newOthers []apitype.Finding
	moreNewOthers          bool
	// ruleHelp has the scanner's advice by finding, and folders the folder that each scan's paths start from.
	ruleHelp, folders map[int64]string
}

// ForRequest adds what a pull request shows. folderOf places a scan's paths in the repository.
func (c *Client) ForRequest(ctx context.Context, p Printout, folderOf func(apitype.Scan) string) (Printout, error) {
	p.request = requestDetails{server: c.URL, ruleHelp: map[int64]string{}, folders: map[int64]string{}}
	details, seen := &p.request, repeats{}
	for _, selection := range p.from {
		scan, err := c.Scan(ctx, selection.ScanID, 0)
		if err != nil {
			return p, err
		}
		details.folders[scan.ID] = folderOf(scan)
		if err := c.addNewFindings(ctx, &p, selection, seen); err != nil {
			return p, err
		}
	}
	details.moreNewOthers = len(details.newOthers) > shownFindings
	details.newBlocking, details.newOthers = worstOf(details.newBlocking), worstOf(details.newOthers)
	for _, f := range slices.Concat(p.Blocking, p.Found, details.newOthers) {
		var detail struct {
			RuleHelp string `json:"rule_help"`
		}
		if err := c.call(ctx, http.MethodGet, fmt.Sprint("/findings/", f.ID), &detail); err != nil {
			return p, err
		}
		details.ruleHelp[f.ID] = detail.RuleHelp
	}
	return p, nil
}

// addNewFindings sorts the first page of new findings by whether a reason of the verdict lists them.
// Every list has the same order, so the first page of each reason's covers that page.
func (c *Client) addNewFindings(ctx context.Context, p *Printout, selection Selection, seen repeats) error {
	newOnes := func(filter url.Values) ([]apitype.Finding, error) {
		query := selection.narrow(filter)
		query["new"], query["state"], query["limit"] = []string{"true"}, finding.CountedStates(), []string{strconv.Itoa(apitype.MaxLimit)}
		var page apitype.Page
		err := c.call(ctx, http.MethodGet, fmt.Sprintf("/scans/%d/findings?%s", selection.ScanID, query.Encode()), &page)
		return page.Items, err
	}
	all, err := newOnes(nil)
	if err != nil || len(all) == 0 {
		return err
	}
	blocks := map[int64]bool{}
	for _, reason := range p.Reasons {
		filter, _ := url.ParseQuery(reason.Filter)
		if len(filter) == 0 || reason.Code == gate.CodeOverdue { // That one lists alerts.
			continue
		}
		blocking, err := newOnes(filter)
		if err != nil {
			return err
		}
		for _, f := range blocking {
			blocks[f.ID] = true
		}
	}
	for _, f := range all {
		switch {
		case seen.has(selection, &f):
		case blocks[f.ID]:
			p.request.newBlocking = append(p.request.newBlocking, f)
		default:
			p.request.newOthers = append(p.request.newOthers, f)
		}
	}
	return nil
}

func worstOf(findings []apitype.Finding) []apitype.Finding {
	slices.SortStableFunc(findings, func(a, b apitype.Finding) int { return cmp.Compare(a.Severity.Rank(), b.Severity.Rank()) })
	return findings[:min(len(findings), shownFindings)]
}

// HasFindings reports whether the verdict rests on published findings, even if on none.
func (p Printout) HasFindings() bool { return len(p.from) > 0 }

// pathOf is the finding's file from the top of the repository, or "." if it has none.
func (r requestDetails) pathOf(f *apitype.Finding) string {
	return cmp.Or(path.Join(r.folders[f.ScanID], f.Path), ".")
}

func (r requestDetails) linkTo(f *apitype.Finding) string {
	return fmt.Sprint(r.server, "/findings/", f.ID)
}
