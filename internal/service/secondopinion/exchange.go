package secondopinion

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sashabaranov/go-openai"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/safetext"
	"vaglio/internal/redact"
	"vaglio/internal/service/review"
)

// Bounds in bytes: on a whole reply with its thoughts, on each text that is kept, and on what an error quotes.
const (
	maxReply = 1 << 20
	maxText  = 4000
	maxQuote = 300
)

var errTooLarge = fault.AdvisorReplyTooLarge.New("The endpoint's reply is longer than %d MiB.", maxReply>>20)

// httpClient follows no redirect, and uses a proxy only as a tunnel: nobody but the destination may read the text.
var httpClient = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Transport: &http.Transport{
		Proxy: func(request *http.Request) (*url.URL, error) {
			if request.URL.Scheme != "https" {
				return nil, nil
			}
			return http.ProxyFromEnvironment(request)
		},
		DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10,
	},
}

// exchange is one question to an endpoint. Nothing that it returns holds the key.
type exchange struct {
	Endpoint
	timeout time.Duration

	// connected is set once a connection exists. While it is false, none of the text can have been sent.
	connected  atomic.Bool
	status     int
	retryAfter time.Duration
}

// ask sets no temperature, which some models refuse, and no token limit, whose name differs between servers.
func (e *exchange) ask(ctx context.Context, instructions, text string) (review.Opinion, error) {
	timed, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	timed = httptrace.WithClientTrace(timed, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { e.connected.Store(true) }})
	config := openai.DefaultConfig(e.Key)
	config.BaseURL, config.HTTPClient = e.URL, e
	client := openai.NewClientWithConfig(config)
	request := openai.ChatCompletionRequest{
		Model:    e.Model,
		Messages: []openai.ChatCompletionMessage{{Role: openai.ChatMessageRoleSystem, Content: instructions}, {Role: openai.ChatMessageRoleUser, Content: text}},
		ResponseFormat: &openai.ChatCompletionResponseFormat{
			Type:       openai.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{Name: "advice", Strict: true, Schema: json.RawMessage(schema)},
		},
	}
	reply, err := client.CreateChatCompletion(timed, request)
	// Some servers know no json_schema, and each says so in its own words. The reply is checked either way.
	if e.status == http.StatusBadRequest {
		request.ResponseFormat, e.status = &openai.ChatCompletionResponseFormat{Type: openai.ChatCompletionResponseFormatTypeJSONObject}, 0
		reply, err = client.CreateChatCompletion(timed, request)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return review.Opinion{}, context.Cause(ctx)
	case err != nil && timed.Err() != nil:
		return review.Opinion{}, fault.AdvisorTimeout.New("The endpoint did not answer within %s, which is what --advisor-timeout allows.", e.timeout)
	case err != nil || e.status >= http.StatusMultipleChoices:
		return review.Opinion{}, e.explain(err)
	case len(reply.Choices) == 0:
		return review.Opinion{}, errNoCompletion
	}
	return e.read(reply.Choices[0])
}

// Do sends the library's request. By itself the library would read a reply of any length, and drop the headers of a refusal.
func (e *exchange) Do(request *http.Request) (*http.Response, error) {
	response, err := httpClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	if err != nil {
		return nil, err
	} else if len(body) > maxReply {
		return nil, errTooLarge
	}
	e.status, e.retryAfter = response.StatusCode, readDelay(response.Header.Get("Retry-After"))
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func readDelay(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}

func (e *exchange) read(choice openai.ChatCompletionChoice) (review.Opinion, error) {
	opinion, err := readOpinion(choice.Message.Content)
	switch {
	case choice.Message.Refusal != "" || choice.FinishReason == openai.FinishReasonContentFilter:
		return review.Opinion{}, fault.AdvisorRefused.New("The model declined to answer.%s", e.quote(choice.Message.Refusal))
	case choice.FinishReason == openai.FinishReasonLength:
		return review.Opinion{}, fault.AdvisorReplyInvalid.New("The model's reply was cut off. Give it a larger context or more tokens.")
	case err != nil:
		return review.Opinion{}, fault.AdvisorReplyInvalid.New("The model's reply is no advice: %s.", err)
	}
	opinion.Reasoning, opinion.Fix = e.clean(opinion.Reasoning, maxText), e.clean(opinion.Fix, maxText)
	return opinion, nil
}

// clean redacts and shortens text from the endpoint. It shortens last, because half a secret would not be recognised.
func (e *exchange) clean(text string, size int) string {
	// The redactor finds the key even when it is escaped or cut, but skips a key that looks like an ordinary word.
	if e.Key != "" {
		text = strings.ReplaceAll(text, e.Key, redact.Mark)
	}
	return safetext.Fit(redact.New([]string{e.Key}).Text(printable(strings.TrimSpace(text))), size)
}

func (e *exchange) quote(text string) string {
	if text == "" {
		return ""
	}
	return " It said: " + e.clean(text, maxQuote)
}

var errNoCompletion = fault.AdvisorReplyInvalid.New("The endpoint's reply is no chat completion. Check the URL, which usually ends in /v1.")

// explain names the cause of a failure. It never wraps err, whose text may echo the key.
func (e *exchange) explain(err error) error {
	refusal, ok := errors.AsType[*openai.APIError](err)
	if !ok {
		refusal = &openai.APIError{}
	}
	switch said := e.quote(refusal.Message); {
	case errors.Is(err, errTooLarge):
		return errTooLarge
	case errors.Is(err, openai.ErrChatCompletionInvalidModel):
		return fault.AdvisorRefused.New("%s is no chat model.", e.Model)
	case e.status == 0:
		return fault.AdvisorUnreachable.New("The connection to the endpoint failed: %s", e.clean(err.Error(), maxQuote))
	case e.status < http.StatusMultipleChoices:
		return errNoCompletion
	case e.status < http.StatusBadRequest:
		return fault.AdvisorRefused.New("The endpoint answered with a redirect (HTTP %d), which is never followed. Set the final URL.", e.status)
	case e.status == http.StatusUnauthorized || e.status == http.StatusForbidden:
		// Servers quote parts of the key in these errors, too short to be redacted, so their message is left out.
		return fault.AdvisorRefused.New("The endpoint refused the key, or wants one (HTTP %d).", e.status)
	case e.status == http.StatusNotFound:
		return fault.AdvisorRefused.New("The endpoint knows no such model or path (HTTP 404). Its URL usually ends in /v1.%s", said)
	case refusal.Code == "insufficient_quota":
		return fault.AdvisorRefused.New("The account at the endpoint has used up its quota.")
	case e.status == http.StatusTooManyRequests:
		return fault.AdvisorRateLimited.New("The endpoint is limiting requests (HTTP 429).%s", said)
	case e.status >= http.StatusInternalServerError || e.status == http.StatusRequestTimeout:
		return fault.AdvisorUnreachable.New("The endpoint could not answer (HTTP %d).%s", e.status, said)
	default:
		return fault.AdvisorRefused.New("The endpoint refused the request (HTTP %d).%s", e.status, said)
	}
}
