package release

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/test/harness"
)

type object = map[string]any

type list[Item any] struct{ Items []Item }

// get asks for a path under /api/v1, which is formatted as by fmt.Sprintf.
func get[Reply any](t *testing.T, client harness.Client, path string, arguments ...any) (reply Reply) {
	t.Helper()
	check(t, client.Call(http.MethodGet, fmt.Sprintf(path, arguments...), nil, &reply))
	return reply
}

// as returns a client with that holder's token.
func (in *instance) as(holder string) harness.Client {
	return harness.Client{URL: in.admin.URL, Token: in.Secrets.Tokens[holder]}
}

// scan returns a scan of the release by its name in scans.json.
func (in *instance) scan(t *testing.T, name string) apitype.Scan {
	t.Helper()
	return get[apitype.Scan](t, in.admin, "/scans/%d", in.Scans[name].ID)
}

func (in *instance) jobs(t *testing.T) []apitype.Job {
	t.Helper()
	return get[list[apitype.Job]](t, in.admin, "/jobs?limit=1000").Items
}

func (in *instance) findings(t *testing.T, scanID int64) []apitype.Finding {
	t.Helper()
	return get[list[apitype.Finding]](t, in.admin, "/scans/%d/findings?limit=1000", scanID).Items
}

// findingsOfRule fails the test if there are none.
func (in *instance) findingsOfRule(t *testing.T, scanID int64, rule string) []apitype.Finding {
	t.Helper()
	found := slices.DeleteFunc(in.findings(t, scanID), func(f apitype.Finding) bool { return f.Rule != rule })
	if len(found) == 0 {
		t.Fatalf("scan %d has no finding of rule %s", scanID, rule)
	}
	return found
}

func (in *instance) finding(t *testing.T, scanID int64, rule string) apitype.Finding {
	t.Helper()
	return in.findingsOfRule(t, scanID, rule)[0]
}

func (in *instance) upload(t *testing.T, client harness.Client, s submission, headers ...string) apitype.Scan {
	t.Helper()
	accepted, err := client.Submit(s.Project, s.Query, bytes.NewReader(in.Uploads[s.Upload]), append(headers, "Content-Type", s.ContentType)...)
	check(t, err)
	return accepted
}

// rescan sends a released scan's upload again, without asking to reapply, and waits for the result.
func (in *instance) rescan(t *testing.T, name string) apitype.Scan {
	t.Helper()
	again := in.Scans[name]
	query, err := url.ParseQuery(again.Query)
	check(t, err)
	query.Del("reapply")
	again.Query = query.Encode()
	scan, err := in.admin.Wait(in.upload(t, in.admin, again).ID)
	check(t, err)
	return scan
}

func findingsRevision(t *testing.T, client harness.Client, scanID int64) int64 {
	t.Helper()
	return get[apitype.Scan](t, client, "/scans/%d", scanID).FindingsRevision
}

func reapply(t *testing.T, client harness.Client, scanID int64) {
	t.Helper()
	body := object{"expected_revision": findingsRevision(t, client, scanID)}
	check(t, client.Call(http.MethodPost, fmt.Sprintf("/scans/%d/reapply", scanID), body, nil))
}
