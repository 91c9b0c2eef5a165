package webhook_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"vaglio/internal/queue/job"
	"vaglio/internal/service/app"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/webhook"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// secretPath stands for the part of a chat service's URL that lets anyone post.
const secretPath = "/services/unguessable"

var admin = auth.Operator()

// post is a request as a receiver that knows only the documents reads it.
type post struct {
	header http.Header
	body   []byte
	query  url.Values

	Type, Project, URL, Text string
	Sequence                 int64
	Previous                 string `json:"previous_outcome"`
	Gate                     struct{ Outcome string }
	Scan                     struct {
		ID             int64
		Status, Branch string
	}
	Owner, By string
	Alerts    struct {
		Count, Regressions int
		Severities         map[string]int
		Items              []struct {
			ID                  int64
			Severity, Rule, URL string
		}
	}
}

func (p post) String() string {
	if p.Alerts.Count > 0 {
		return fmt.Sprintf("%s %d", p.Type, p.Alerts.Count)
	}
	return fmt.Sprintf("%s %d %s>%s", p.Type, p.Scan.ID, p.Previous, p.Gate.Outcome)
}

func (p post) signedWith(secret string) bool {
	key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", p.header.Get("webhook-id"), p.header.Get("webhook-timestamp"), p.body)
	return p.header.Get("webhook-signature") == "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// world has a project "shop", whose webhook leads to a receiver.
type world struct {
	*apptest.World
	*testing.T
	receiver *httptest.Server
	secret   string
	posts    chan post
	// statuses are the next answers. Without one, the answer is 204.
	statuses chan int
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{T: t, posts: make(chan post, 100), statuses: make(chan int, 100)}
	w.receiver = httptest.NewServer(http.HandlerFunc(w.receive))
	t.Cleanup(w.receiver.Close)
	w.World = apptest.New(t, apptest.Options{
		Config: func(config *app.Config) { config.PublicURL, config.JobLimits.Backoff = "https://vaglio.test", 0 },
		Kinds:  func(services *app.App) []job.Kind { return []job.Kind{services.Webhooks.Kind()} },
	})
	w.Project("shop")
	w.set(w.receiver.URL + secretPath)
	return w
}

func (w *world) receive(answer http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	received := post{header: r.Header, body: body, query: r.URL.Query()}
	if err := json.Unmarshal(body, &received); err != nil || r.URL.Path != secretPath {
		w.Errorf("%s received %q: %v", r.URL.Path, body, err)
	}
	w.posts <- received
	select {
	case status := <-w.statuses:
		answer.Header().Set("Location", "/elsewhere")
		http.Error(answer, "no hook at "+r.URL.Path, status)
	default:
		answer.WriteHeader(http.StatusNoContent)
	}
}

func (w *world) set(address string) {
	hook, err := w.Webhooks.Set(w.Context(), admin, "shop", webhook.DefaultName, webhook.Settings{URL: address})
	apptest.Check(w, err)
	w.secret = hook.Secret
}

// choose changes what a webhook is sent. A new one leads to the same receiver, with its name in the query.
func (w *world) choose(name string, choices webhook.Choices) {
	_, err := w.Webhooks.Set(w.Context(), admin, "shop", name, webhook.Settings{URL: w.receiver.URL + secretPath + "?to=" + name, Choices: choices})
	apptest.Check(w, err)
}

func (w *world) equal(got, want any) {
	w.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.Errorf("got %v, want %v", got, want)
	}
}

// received returns what has come since the last call, once no delivery is pending.
func (w *world) received() (posts []post) {
	apptest.Eventually(w, "all is delivered", func() bool {
		return w.Count("SELECT count(*) FROM jobs WHERE kind = 'webhook' AND finished_at IS NULL") == 0
	})
	for len(w.posts) > 0 {
		posts = append(posts, <-w.posts)
	}
	return posts
}

func (w *world) latest() webhook.Delivery {
	hook, err := w.Webhooks.Get(w.Context(), admin, "shop", webhook.DefaultName)
	apptest.Check(w, err)
	return hook.Deliveries[0]
}

func (w *world) test(key string) {
	_, err := w.Webhooks.Test(w.Context(), admin, "shop", webhook.DefaultName, key)
	apptest.Check(w, err)
}
