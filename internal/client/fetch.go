package client

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/model/apitype"
)

// scansSearched is how many of the latest scans are searched for a fitting one.
const scansSearched = 100

// Scans returns the latest scans of the branch or, without one, of any.
func (c *Client) Scans(ctx context.Context, projectName, branch string) ([]apitype.Scan, error) {
	query := url.Values{"limit": {fmt.Sprint(scansSearched)}}
	if branch != "" {
		query.Set("branch", branch)
	}
	var page struct {
		Items []apitype.Scan `json:"items"`
	}
	err := c.call(ctx, http.MethodGet, "/projects/"+url.PathEscape(projectName)+"/scans?"+query.Encode(), &page)
	return page.Items, err
}

// Latest returns the latest of those scans that fits.
func (c *Client) Latest(ctx context.Context, projectName, branch string, fits func(apitype.Scan) bool) (apitype.Scan, error) {
	scans, err := c.Scans(ctx, projectName, branch)
	if err != nil {
		return apitype.Scan{}, err
	}
	where := projectName
	if branch != "" {
		where = fmt.Sprintf("the branch %s of %s", branch, projectName)
	}
	for _, candidate := range scans {
		if fits(candidate) {
			return candidate, nil
		}
	}
	return apitype.Scan{}, fmt.Errorf("found no such scan of %s; run `vaglio scan`, or name a scan's id or another --branch", where)
}

func exportPath(from Selection, format string, filter url.Values) string {
	query := from.narrow(filter)
	query.Set("format", format)
	return fmt.Sprintf("/scans/%d/export?%s", from.ScanID, query.Encode())
}

// eachFinding streams the selected findings that match.
func (c *Client) eachFinding(ctx context.Context, from []Selection, filter url.Values, use func(*apitype.Finding) error) error {
	seen := repeats{}
	for _, selection := range from {
		err := c.download(ctx, exportPath(selection, "jsonl", filter), apitype.JSONL, func(body io.Reader) error {
			for decoder := jsontext.NewDecoder(body); ; {
				var f apitype.Finding
				if err := json.UnmarshalDecode(decoder, &f); errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					return err
				}
				if seen.has(selection, &f) {
					continue
				}
				if err := use(&f); err != nil {
					return err
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// WriteLines writes a FindingLine for each selected finding that matches.
func (c *Client) WriteLines(ctx context.Context, w io.Writer, from []Selection, filter url.Values) error {
	out := bufio.NewWriter(w)
	err := c.eachFinding(ctx, from, filter, func(f *apitype.Finding) error {
		_, err := out.WriteString(FindingLine(f) + "\n")
		return err
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

// WriteSBOM writes the scan's CycloneDX document.
func (c *Client) WriteSBOM(ctx context.Context, w io.Writer, scanID int64) error {
	return c.download(ctx, fmt.Sprintf("/scans/%d/sbom", scanID), apitype.CycloneDX, func(body io.Reader) error { return CopyJSON(w, body) })
}
