package secondopinion_test

import (
	"path/filepath"
	"strings"
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/review"
	"vaglio/internal/service/secondopinion"
	"vaglio/internal/store/vault"
	"vaglio/internal/testkit/advisortest"
	"vaglio/internal/testkit/apptest"
)

func TestItIsOffUntilAnAdminSetsIt(t *testing.T) {
	w := apptest.New(t, apptest.Options{})
	w.Project("shop")
	scanID := w.Scan("shop", "main", apptest.Finding{}).ID
	_, err := w.Advisor.Ask(t.Context(), operator, scanID, []int64{finding.ID(scanID, 0)}, secondopinion.Consent{})
	wantCode(t, err, fault.AdvisorOff)
	_, err = w.Advisor.Test(t.Context(), operator)
	wantCode(t, err, fault.AdvisorOff)
	before := w.Advisor.Offered(t.Context())
	_, err = w.Advisor.Set(t.Context(), operator, endpoint(advisortest.Unreachable(t), ""), false)
	if check(t, err); before || !w.Advisor.Offered(t.Context()) {
		t.Error("advice should be offered only once there is an endpoint")
	}
}

func TestOnlyAdminsConfigure(t *testing.T) {
	w := start(t, nil)
	_, read := w.Advisor.Status(t.Context(), w.reviewer)
	_, set := w.Advisor.Set(t.Context(), w.reviewer, endpoint(w.model.URL, ""), false)
	_, off := w.Advisor.TurnOff(t.Context(), w.reviewer)
	_, test := w.Advisor.Test(t.Context(), w.reviewer)
	for _, err := range []error{read, set, off, test} {
		wantCode(t, err, fault.Forbidden)
	}
}

func TestTheKeyIsSealedAndStaysWithItsURL(t *testing.T) {
	w, elsewhere := start(t, nil, advisortest.Advise(review.TruePositive)), advisortest.Start(t, advisortest.Advise(review.TruePositive))
	presented := func(at *advisortest.Server) string {
		_, err := w.Advisor.Test(t.Context(), operator)
		check(t, err)
		return at.Requests()[len(at.Requests())-1].Authorization
	}
	w.wantNowhere(w.key)
	if !w.point(" "+w.model.URL+"/", "").HasKey || presented(w.model) != "Bearer "+w.key {
		t.Error("saving the same URL lost the key")
	}
	if w.point(elsewhere.URL, "").HasKey || presented(elsewhere) != "" {
		t.Error("the key followed the URL")
	}
	w.point(w.model.URL, w.key)
	if status, err := w.Advisor.Set(t.Context(), operator, endpoint(w.model.URL, ""), true); err != nil || status.HasKey || presented(w.model) != "" {
		t.Errorf("the key was not dropped: %v", err)
	}
	if w.audited("advisor.set") != 5 || w.audited("advisor.test") != 3 {
		t.Error("changes and tests should be audited")
	}
}

func TestAReplacedInstanceKeyAsksForTheKeyAgain(t *testing.T) {
	w, path := start(t, nil), filepath.Join(t.TempDir(), "key")
	_, err := vault.Replace(t.Context(), w.Queries, path)
	check(t, err)
	replaced, err := vault.Open(t.Context(), w.Queries, path)
	check(t, err)
	_, err = secondopinion.New(secondopinion.Settings{}, w.Pool, replaced, w.Review, w.Admin, w.JobLimits).Test(t.Context(), operator)
	wantCode(t, err, fault.AdvisorKeyLost)
}

func TestFlagsWinAndBorrowNoKey(t *testing.T) {
	w, flagged := start(t, nil), advisortest.Start(t, advisortest.Advise(review.TruePositive))
	fixed := secondopinion.New(secondopinion.Settings{Fixed: endpoint(flagged.URL, "")}, w.Pool, w.Key, w.Review, w.Admin, w.JobLimits)
	_, err := fixed.Test(t.Context(), operator)
	if check(t, err); flagged.Requests()[0].Authorization != "" {
		t.Error("the stored key went to the flags' URL")
	}
	_, err = fixed.TurnOff(t.Context(), operator)
	wantCode(t, err, fault.AdvisorFixed)
}

func TestABadEndpointIsRefusedWithoutBeingQuoted(t *testing.T) {
	const good, private = "http://model.example/v1", "private"
	for _, bad := range []secondopinion.Endpoint{
		endpoint("", ""), endpoint("model.example:11434/v1", ""), endpoint("ftp://model.example/v1", ""), endpoint("http:///v1", ""),
		endpoint("http://"+private+"@model.example/v1", ""), endpoint(good+"?k="+private, ""), endpoint(good+"/chat/completions", ""),
		endpoint("http://mod\u202eel.example/v1", ""), endpoint(good, private+"\nX: y"), {Destination: secondopinion.Destination{URL: good}},
	} {
		if _, err := bad.Check(); !fault.Is(err, fault.InvalidRequest) || strings.Contains(err.Error(), private) {
			t.Errorf("%q gave %v", bad.URL, err)
		}
	}
}
