package protocol

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/fault"
)

const (
	maxReplyBytes = 16 << 20
	// PollTime is the longest that a scanner holds back an unchanged status.
	PollTime = 5 * time.Second
	// replyTime bounds each exchange that does not stream, so that a frozen scanner counts as unreachable.
	replyTime = PollTime + 10*time.Second
)

// Client talks to one scanner.
type Client struct {
	// Address is http://HOST:PORT, https://HOST:PORT or unix://HOST/PATH.
	Address     string
	base        string
	token, host string
	http        *http.Client
}

// NewClient returns a client for a worker on host. Another host's socket is unreachable from there.
func NewClient(address, token, host string) (*Client, error) {
	target, err := url.Parse(address)
	if err != nil || target.Host == "" || target.Scheme != "unix" && target.Scheme != "http" && target.Scheme != "https" {
		return nil, fmt.Errorf("%q is not a scanner's address, such as http://scanner:8081", address)
	}
	transport := &http.Transport{MaxIdleConnsPerHost: 32, IdleConnTimeout: time.Minute, DisableCompression: true}
	client := &Client{Address: address, base: target.Scheme + "://" + target.Host, token: token, host: host, http: &http.Client{Transport: transport}}
	if target.Scheme == "unix" {
		client.base = "http://scanner"
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			if target.Host != host {
				return nil, fmt.Errorf("its socket is on %s", target.Host)
			}
			return new(net.Dialer).DialContext(ctx, "unix", target.Path)
		}
	}
	return client, nil
}

// At returns a client for the scanner at address, which may be this one, and its release.
func (c *Client) At(address string) (*Client, func(), error) {
	if address == c.Address {
		return c, func() {}, nil
	}
	other, err := NewClient(address, c.token, c.host)
	if err != nil {
		return nil, nil, err
	}
	return other, other.Close, nil
}

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Start begins a run, or returns the one that the same request began.
func (c *Client) Start(ctx context.Context, run string, request Request) (status Status, err error) {
	err = c.call(ctx, http.MethodPut, "/v1/runs/"+run, request, &status)
	return status, err
}

// SendInput streams the run's input. It returns once the scanner has read it or given up.
func (c *Client) SendInput(ctx context.Context, id Identity, input io.Reader) error {
	return c.send(ctx, at(id, "/input", nil), input)
}

// Status returns the run's status once its version is past after, or in PollTime.
func (c *Client) Status(ctx context.Context, run string, after int) (status Status, err error) {
	err = c.call(ctx, http.MethodGet, "/v1/runs/"+run+"?after="+strconv.Itoa(after), nil, &status)
	return status, err
}

// NameAdvisories gives the run its generation. If it returns packs, send those and name it again.
func (c *Client) NameAdvisories(ctx context.Context, id Identity, generation Generation) (missing []Pack, err error) {
	err = c.call(ctx, http.MethodPut, at(id, "/advisories", nil), generation, &missing)
	return missing, err
}

// SendPack streams advisory data into the scanner's cache.
func (c *Client) SendPack(ctx context.Context, digest string, content io.Reader) error {
	return c.send(ctx, "/v1/packs/"+digest, content)
}

// Manifest asks for a sealed result.
func (c *Client) Manifest(ctx context.Context, id Identity) (offer Offer, err error) {
	err = c.call(ctx, http.MethodGet, at(id, "/manifest", nil), nil, &offer)
	if errors.Is(err, errUndecodable) {
		err = fault.ManifestSchema.New("The scanner's manifest cannot be read: %w", err)
	}
	return offer, err
}

// Page returns the page at the cursor and at most limit+1 bytes of its records.
func (c *Client) Page(ctx context.Context, id Identity, cursor string, limit int) (page Page, records []byte, err error) {
	header, records, err := c.exchange(ctx, replyTime, http.MethodGet, at(id, "/page", url.Values{"cursor": {cursor}}), nil, int64(limit))
	if err == nil && json.Unmarshal([]byte(header.Get(PageHeader)), &page) != nil {
		err = fault.PageIdentity.New("A page from the scanner does not say what it is.")
	}
	return page, records, err
}

// SBOM returns at most limit+1 bytes of the artifact.
func (c *Client) SBOM(ctx context.Context, id Identity, limit int64) ([]byte, error) {
	_, content, err := c.exchange(ctx, 10*replyTime, http.MethodGet, at(id, "/sbom", nil), nil, limit)
	return content, err
}

// Acknowledge tells the scanner that exactly this result is committed.
func (c *Client) Acknowledge(ctx context.Context, id Identity) error {
	return c.call(ctx, http.MethodPost, at(id, "/acknowledge", nil), nil, nil)
}

// Discard stops the run and drops its result. It returns when the run's processes and files are gone.
func (c *Client) Discard(ctx context.Context, id Identity) error {
	return c.call(ctx, http.MethodPost, at(id, "/discard", nil), nil, nil)
}

// Health asks about engines and spool.
func (c *Client) Health(ctx context.Context) (health Health, err error) {
	err = c.call(ctx, http.MethodGet, "/v1/health", nil, &health)
	return health, err
}

func at(id Identity, resource string, query url.Values) string {
	if query == nil {
		query = url.Values{}
	}
	query.Set("request", id.Request)
	query.Set("result", id.Result)
	return "/v1/runs/" + id.Run + resource + "?" + query.Encode()
}

var errUndecodable = errors.New("the reply is not what the protocol says")

func (c *Client) call(ctx context.Context, method, path string, request, reply any) error {
	var body io.Reader
	if request != nil {
		encoded, err := json.Marshal(request)
		if err != nil {
			return err
		}
		body = bytes.NewReader(encoded)
	}
	_, content, err := c.exchange(ctx, replyTime, method, path, body, maxReplyBytes)
	if err != nil || reply == nil {
		return err
	}
	if err := json.Unmarshal(content, reply); err != nil {
		return fmt.Errorf("%w: %w", errUndecodable, err)
	}
	return nil
}

func (c *Client) send(ctx context.Context, path string, body io.Reader) error {
	_, _, err := c.exchange(ctx, 24*time.Hour, http.MethodPut, path, io.NopCloser(body), maxReplyBytes) // The job's deadline comes first.
	return err
}

// exchange returns the scanner's own refusals with their codes. Anything else that goes wrong,
// a proxy's 404 included, is scanner_unreachable and never says that a run is gone.
func (c *Client) exchange(ctx context.Context, timeout time.Duration, method, path string, body io.Reader, limit int64) (http.Header, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, nil, unreachable(errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		var refusal fault.Error
		if json.UnmarshalRead(io.LimitReader(response.Body, maxReplyBytes), &refusal) != nil || refusal.Code == "" {
			return nil, nil, unreachable(errors.New(response.Status))
		}
		return nil, nil, &refusal
	}
	content := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), limit)+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(response.Body, limit+1)); err != nil {
		return nil, nil, unreachable(err)
	}
	return response.Header, content.Bytes(), nil
}

func unreachable(cause error) error {
	return errors.Join(fault.ScannerUnreachable.New("The scanner did not answer. An admin can see why on the job's page."), cause)
}
