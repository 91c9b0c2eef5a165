package webhook

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
	"vaglio/internal/store/db"
)

// With the default back-off, the attempts spread over 18 minutes, which is within a job's deadline.
const (
	attempts   = 8
	maxDelay   = 6 * time.Minute
	answerTime = 15 * time.Second
	slots      = 4
)

// A redirect would carry the signed event to a place that no admin chose.
var client = &http.Client{
	Timeout:       answerTime,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Kind returns the jobs that deliver events.
func (s *Service) Kind() job.Kind { return job.Kind{Name: Kind, Slots: slots, Run: s.deliver} }

func (s *Service) deliver(ctx context.Context, lease *job.Lease) error {
	row, err := db.New(s.Pool).WebhookDeliveryOfJob(ctx, lease.Job.ID)
	if errors.Is(err, pgx.ErrNoRows) {
		return fault.WebhookLost.New("The webhook was removed before this was delivered.")
	} else if err != nil {
		return err
	}
	to, err := unseal(s.Key, row.Sealed)
	if err != nil {
		return err
	}
	var event Event
	if err := json.Unmarshal(row.Event, &event); err != nil {
		return err
	}
	body, err := json.Marshal(event.message(lease.Job.ID, cmp.Or(s.PublicURL, row.PublicURL)))
	if err != nil {
		return err
	}
	if err := lease.Advance(ctx, job.Step{Stage: "sending"}); err != nil {
		return err
	}
	asked, err := to.post(ctx, lease.Job.RunID, body)
	switch {
	case !fault.Is(err, fault.WebhookUnreachable):
		return err
	case event.Type == Test: // Someone is waiting for the answer.
		return fault.WebhookRefused.New("%s", err)
	}
	return job.RetryAfter{Cause: err, Delay: min(max(asked, s.JobLimits.Backoff<<(2*(lease.Job.Attempt-1))), maxDelay)}
}

// post sends one attempt, and returns the delay that the receiver asks for. Its errors
// quote neither the network's nor the receiver's words, since both can hold the URL.
func (d destination) post(ctx context.Context, id string, body []byte) (time.Duration, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, d.URL, bytes.NewReader(body))
	if err != nil {
		return 0, fault.WebhookRefused.New("The webhook's URL cannot be used. Set it again.")
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "User-Agent": {"vaglio"},
		"Webhook-Id": {id}, "Webhook-Timestamp": {timestamp}, "Webhook-Signature": {d.sign(id, timestamp, body)},
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, fault.WebhookUnreachable.New("The receiver was not reached: %s.", networkErrorCause(err))
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status/100 == 2:
		return 0, nil
	case status/100 == 3:
		return 0, fault.WebhookRefused.New("The receiver answered with a redirect (status %d), which is not followed. Set the URL that it leads to.", status)
	case status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests:
		return 0, fault.WebhookRefused.New("The receiver refused it with status %d.", status)
	default:
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
		return time.Duration(seconds) * time.Second, fault.WebhookUnreachable.New("The receiver answered with status %d.", status)
	}
}

func networkErrorCause(err error) string {
	switch {
	case errors.As(err, new(*net.DNSError)):
		return "its name could not be resolved"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "its certificate is not trusted"
	case errors.Is(err, http.ErrSchemeMismatch):
		return "it does not speak HTTPS"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "it refused the connection"
	case errors.Is(err, context.DeadlineExceeded):
		return "it did not answer within " + answerTime.String()
	}
	return "the connection failed"
}
