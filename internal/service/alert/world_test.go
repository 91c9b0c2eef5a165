package alert_test

import (
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/project"
	"vaglio/internal/service/review"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var operator = auth.Operator()

// world has the projects shop and bank.
type world struct {
	*apptest.World
	t          *testing.T
	shop, bank int64
}

func newWorld(t *testing.T) world {
	t.Parallel()
	w := world{World: apptest.New(t, apptest.Options{}), t: t}
	w.shop, w.bank = w.Project("shop").ID, w.Project("bank").ID
	return w
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func refused(t *testing.T, what string, err error, code fault.Code) {
	t.Helper()
	if !fault.Is(err, code) {
		t.Errorf("%s gives %v, want %s", what, err, code)
	}
}

// findings has one for each word, which is its message. Its first letter is its rule: h is high, l is low and any other medium.
func findings(words string) (list []apptest.Finding) {
	for i, word := range strings.Fields(words) {
		level := map[byte]string{'h': "error", 'l': "note"}[word[0]]
		list = append(list, apptest.Finding{Rule: "rule-" + word[:1], Level: level, Line: i + 1, Message: word, Snippet: "call(" + word + ")"})
	}
	return list
}

func (w world) scan(projectName, words string) apitype.Scan {
	return w.Scan(projectName, "main", findings(words)...)
}

// scanDaysAgo is scan for an upload that was accepted that long ago.
func (w *world) scanDaysAgo(days int, projectName, words string) {
	w.StopWorker()
	accepted := w.Submit(projectName, apitype.Submission{Branch: "main"}, apptest.SARIF(findings(words)...))
	w.Exec("UPDATE scans SET accepted_at = accepted_at - $2::integer * interval '24 hours' WHERE id = $1", accepted.ID, days)
	w.StopWorker = w.StartWorker(nil)
	w.Wait(accepted.ID)
}

func filter(query string) alert.Filter { return must(alert.ParseFilter(must(url.ParseQuery(query)))) }

func (w world) page(actor auth.Actor, query string) alert.Page {
	return must(w.Alerts.List(w.t.Context(), actor, alert.Query{Filter: filter(query), Limit: apitype.MaxLimit}))
}

func messages(alerts []apitype.Alert) string {
	var words []string
	for _, a := range alerts {
		words = append(words, a.Message)
	}
	return strings.Join(words, " ")
}

func (w world) expect(query, want string) {
	w.t.Helper()
	same(w.t, "the list for "+query, messages(w.page(operator, query).Items), want)
}

func (w world) named(word string) apitype.Alert {
	return w.page(operator, "status=open,resolved&q="+word).Items[0]
}

func (w world) expected(words string) (list []review.Expected) {
	for word := range strings.FieldsSeq(words) {
		a := w.named(word)
		list = append(list, review.Expected{ID: a.ID, Revision: a.Revision})
	}
	return list
}

func choice(state finding.State) review.Choice {
	return review.Choice{State: state, Reason: "Behind the gateway."}
}

func (w world) decide(actor auth.Actor, words string, c review.Choice) (apitype.AlertDecision, error) {
	return w.Alerts.DecideAll(w.t.Context(), actor, alert.Request{Choice: c, Alerts: w.expected(words)})
}

func (w world) handOver(word string, wanted alert.Handover) (apitype.Alert, error) {
	a := w.named(word)
	return w.Alerts.HandOver(w.t.Context(), operator, a.ID, a.Revision, wanted)
}

func (w world) account(name, projectName string, role auth.Role) auth.Actor {
	ctx := w.t.Context()
	link := must(w.Auth.Invite(ctx, operator, auth.NewInvitation{Role: role, Project: projectName}))
	session := must(w.Auth.Redeem(ctx, link.Secret, name, "a long enough test phrase", netip.IPv6Loopback()))
	return must(w.Auth.ActorForSession(ctx, session.UserID, session.Epoch))
}

func (w world) configure(name string, change func(*project.Settings)) {
	p := must(w.Projects.Get(w.t.Context(), operator, name))
	change(&p.Settings)
	must(w.Projects.Save(w.t.Context(), operator, name, p.Revision, p.Settings))
}
