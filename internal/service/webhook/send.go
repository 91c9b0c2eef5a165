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
	"vaglio/internal/service/outbox"
	"vaglio/internal/store/db"
)

// With the default back-off, a delivery's attempts spread over 18 minutes, which is within a job's deadline.
const (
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
func (s *Service) Kind() job.Kind {
	return job.Kind{Name: outbox.JobKind, Slots: slots, Run: s.deliver}
}

func (s *Service) deliver(ctx context.Context, lease *job.Lease) error {
	row, err := db.New(s.Pool).WebhookDeliveryOfJob(ctx, lease.Job.ID)
	if errors.Is(err, pgx.ErrNoRows) {
		return fault.WebhookLost.New("The webhook was removed before this was delivered.")
	} else if err != nil {
		return err
	}
	to, err := unseal(s.Key, row.Webhook.Sealed)
	if err != nil {
		return err
	}
	sent := message{Sequence: lease.Job.ID}
	if err := json.Unmarshal(row.Event, &sent.Event); err != nil {
		return err
	}
	if err := sent.complete(ctx, db.New(s.Pool), cmp.Or(s.PublicURL, row.Webhook.PublicURL)); err != nil {
		return err
	}
	format := Format(row.Webhook.Format)
	body, err := json.Marshal(format.body(sent), json.Deterministic(true))
	if err != nil {
		return err
	}
	if err := lease.Advance(ctx, job.Step{Stage: "sending"}); err != nil {
		return err
	}
	asked, err := to.post(ctx, format, lease.Job.RunID, body)
	switch {
	case !fault.Is(err, fault.WebhookUnreachable):
		return err
	case sent.Type == outbox.Test: // Someone is waiting for the answer.
		return fault.WebhookRefused.New("%s", err)
	}
	return job.RetryAfter{Cause: err, Delay: min(max(asked, s.JobLimits.Backoff<<(2*(lease.Job.Attempt-1))), maxDelay)}
}

// post sends one attempt, and returns the delay that the receiver asks for. Its errors
// quote neither the network's nor the receiver's words, since both can hold the URL.
func (d destination) post(ctx context.Context, format Format, id string, body []byte) (time.Duration, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, d.URL, bytes.NewReader(body))
	if err != nil {
		return 0, fault.WebhookRefused.New("The webhook's URL cannot be used. Set it again.")
	}
	if format == Discord {
		// Unless it is asked to wait, Discord reports success even for a message that it did not save.
		query := request.URL.Query()
		query.Set("wait", "true")
		request.URL.RawQuery = query.Encode()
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
