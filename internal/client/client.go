// Package client submits scans to a server, waits for their verdicts and reports them to people and pipelines.
package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/fault"
)

const (
	// firstContactRetry is shorter than RetryFor, because a server that never answered is more often misnamed than restarting.
	firstContactRetry      = 15 * time.Second
	minBackoff, maxBackoff = 100 * time.Millisecond, 3 * time.Second
	responseTimeout        = time.Minute
	maxResponseBytes       = 64 << 20
)

// Client calls one server, from one goroutine.
type Client struct {
	// URL has no final slash.
	URL      string
	token    string
	retryFor time.Duration
	status   *Status
	http     *http.Client
	reached  bool
}

// New checks the address and the token's form. A request that cannot be delivered is repeated for retryFor.
func New(address, token string, retryFor time.Duration, status *Status) (*Client, error) {
	address, token = strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(address), "/"), "/api/v1"), strings.TrimSpace(token)
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil || strings.ContainsAny(address, "?#") {
		return nil, errors.New("set VAGLIO_URL to the server's address, such as http://127.0.0.1:8080, with the scheme and without credentials")
	}
	if token == "" || strings.ContainsFunc(token, func(c rune) bool { return c <= ' ' || c > unicode.MaxASCII }) {
		return nil, errors.New("set VAGLIO_TOKEN to an API token and nothing else; make one in the pages or with `vaglio token create`")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout, transport.WriteBufferSize = responseTimeout, 256<<10
	return &Client{URL: address, token: token, retryFor: retryFor, status: status, http: &http.Client{
		// A redirect would turn an upload into a GET, or lead to a sign-in page.
		Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// transientError marks a failure that is worth a retry.
type transientError struct{ error }

func (e transientError) Unwrap() error { return e.error }

// retry runs attempt until it succeeds, fails for good, or has failed for too long.
func (c *Client) retry(ctx context.Context, attempt func() error) error {
	var firstFailure time.Time
	for pause := minBackoff; ; pause = min(2*pause, maxBackoff) {
		err := attempt()
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if _, ok := errors.AsType[transientError](err); !ok {
			return err
		}
		retryFor := c.retryFor
		if !c.reached {
			retryFor = min(retryFor, firstContactRetry)
		}
		if firstFailure.IsZero() {
			firstFailure = time.Now()
		}
		if time.Since(firstFailure) >= retryFor {
			return fmt.Errorf("gave up on %s after %s: %w; check VAGLIO_URL and that the server runs", c.URL, retryFor, err)
		}
		c.status.Show("Trying again: "+err.Error(), "")
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *Client) request(ctx context.Context, method, path string, body io.Reader) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL+"/api/v1"+path, body)
	if err == nil {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return request, err
}

// send makes one attempt. If the response succeeds and has that media type, use reads its body.
func (c *Client) send(request *http.Request, mediaType string, use func(io.Reader) error) error {
	response, err := c.http.Do(request)
	if err != nil {
		return c.transportError(err)
	}
	defer response.Body.Close()
	answered, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if response.StatusCode/100 != 2 || answered != mediaType {
		return c.responseError(response, answered)
	}
	c.reached = true
	return use(response.Body)
}

func (c *Client) transportError(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w; check VAGLIO_URL, or add your own authority to the system's certificates", err)
	}
	if name, ok := errors.AsType[*net.DNSError](err); ok && name.IsNotFound && !c.reached || errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("%w; check VAGLIO_URL", err)
	}
	return transientError{err}
}

func (c *Client) responseError(response *http.Response, mediaType string) error {
	var problem fault.Error
	if mediaType == "application/problem+json" {
		_ = json.UnmarshalRead(io.LimitReader(response.Body, maxResponseBytes), &problem)
	}
	status := response.StatusCode
	switch {
	case problem.Code == fault.Unauthenticated:
		return fmt.Errorf("%w Check VAGLIO_TOKEN", &problem)
	case problem.Code == fault.Forbidden:
		return fmt.Errorf("%w Set VAGLIO_TOKEN to a token with that role", &problem)
	case problem.Code == fault.UploadIncomplete, problem.Code != "" && (status >= 500 || status == http.StatusTooManyRequests):
		c.reached = true
		return transientError{&problem}
	case problem.Code != "":
		return &problem
	case status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout, status == http.StatusTooManyRequests:
		return transientError{fmt.Errorf("a proxy answered %s", response.Status)}
	case status == http.StatusRequestEntityTooLarge:
		return fmt.Errorf("a proxy before %s refused the upload's size; raise its limit", c.URL)
	case status/100 == 3:
		return fmt.Errorf("%s redirects to %.200s; set VAGLIO_URL to the address of Vaglio itself", c.URL, response.Header.Get("Location"))
	}
	return fmt.Errorf("%w (status %s, type %.40q)", c.errNotVaglio(), response.Status, mediaType)
}

func (c *Client) errNotVaglio() error {
	return fmt.Errorf("check VAGLIO_URL: %s does not answer as Vaglio does", c.URL)
}

// decode reads a JSON answer into reply.
func (c *Client) decode(request *http.Request, reply any) error {
	return c.send(request, "application/json", func(body io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(body, maxResponseBytes))
		if err != nil {
			return transientError{err}
		}
		if json.Unmarshal(data, reply) != nil {
			return c.errNotVaglio()
		}
		return nil
	})
}

// call is for requests without a body that are safe to repeat.
func (c *Client) call(ctx context.Context, method, path string, reply any) error {
	return c.retry(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, responseTimeout)
		defer cancel()
		request, err := c.request(ctx, method, path, nil)
		if err != nil {
			return err
		}
		return c.decode(request, reply)
	})
}

// download passes a file to use. It does not retry once the file has begun, since part of it may be printed already.
func (c *Client) download(ctx context.Context, path, mediaType string, use func(io.Reader) error) error {
	return c.retry(ctx, func() error {
		request, err := c.request(ctx, http.MethodGet, path, nil)
		if err != nil {
			return err
		}
		return c.send(request, mediaType, func(body io.Reader) error {
			if err := use(body); err != nil {
				return fmt.Errorf("the download is not whole: %w", err)
			}
			return nil
		})
	})
}
