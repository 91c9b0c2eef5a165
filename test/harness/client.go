package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"vaglio/internal/model/apitype"
)

var httpClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}}

// Client calls the API as a program that knows only its documents would.
type Client struct{ URL, Token string }

// Problem is a refusal.
type Problem struct {
	Status   int    `json:"status"`
	Code     string `json:"code"`
	Detail   string `json:"detail"`
	Revision int64  `json:"revision"`
}

func (p *Problem) Error() string { return fmt.Sprintf("%d %s: %s", p.Status, p.Code, p.Detail) }

// Call sends body, which is nil, an io.Reader or a value for JSON, to a path under /api/v1. Headers come in pairs.
// The reply goes into an io.Writer, a pointer for JSON, or nowhere. A refusal is a *Problem.
func (c Client) Call(method, path string, body, reply any, headers ...string) error {
	content, isFile := body.(io.Reader)
	if body != nil && !isFile {
		encoded, err := json.Marshal(body)
		if err != nil {
			return err
		}
		content, headers = bytes.NewReader(encoded), append(headers, "Content-Type", "application/json")
	}
	request, err := http.NewRequest(method, c.URL+"/api/v1"+path, content)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		problem := &Problem{Status: response.StatusCode}
		_ = json.NewDecoder(response.Body).Decode(problem)
		return problem
	}
	if reply == nil {
		reply = io.Discard
	}
	if sink, ok := reply.(io.Writer); ok {
		_, err = io.Copy(sink, response.Body)
		return err
	}
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, reply)
}

// CreateProject makes a project.
func (c Client) CreateProject(name string) error {
	return c.Call(http.MethodPost, "/projects", map[string]string{"name": name}, nil)
}

// Submit uploads a file with that query string and returns the accepted scan.
func (c Client) Submit(project, query string, file io.Reader, headers ...string) (accepted apitype.Scan, err error) {
	err = c.Call(http.MethodPost, "/projects/"+project+"/scans?"+query, file, &accepted, headers...)
	return accepted, err
}

// Wait returns the scan once it is final, or fails after ten minutes.
func (c Client) Wait(id int64) (apitype.Scan, error) {
	for range 30 {
		var current apitype.Scan
		if err := c.Call(http.MethodGet, fmt.Sprintf("/scans/%d?wait=20", id), nil, &current); err != nil || current.Final() {
			return current, err
		}
	}
	return apitype.Scan{}, fmt.Errorf("scan %d did not end", id)
}

// Scan is Submit and then Wait.
func (c Client) Scan(project, query string, file io.Reader) (apitype.Scan, error) {
	accepted, err := c.Submit(project, query, file)
	if err != nil {
		return accepted, err
	}
	return c.Wait(accepted.ID)
}

// Findings returns one page for that query string.
func (c Client) Findings(scanID int64, query string) (page apitype.Page, err error) {
	err = c.Call(http.MethodGet, fmt.Sprintf("/scans/%d/findings?%s", scanID, query), nil, &page)
	return page, err
}

// Decide records a decision on the finding at the revision that it has.
func (c Client) Decide(f apitype.Finding, state, reason string) (decided apitype.Finding, err error) {
	body := map[string]any{"state": state, "reason": reason, "expected_revision": f.Revision}
	err = c.Call(http.MethodPost, fmt.Sprintf("/findings/%d/decision", f.ID), body, &decided)
	return decided, err
}
