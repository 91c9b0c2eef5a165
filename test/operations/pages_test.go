package operations

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/mirror"
	"vaglio/internal/testkit/osvtest"
	"vaglio/test/browser"
)

func TestTheAdvisoryPage(t *testing.T) {
	m := mirror.Start(t, mirror.Gin)
	tab := browser.Start(t, "--advisory-base", m.URL).Admin
	tab.Go("/admin/advisories")
	tab.WaitText(".notice", "no current data for Go, npm")
	tab.Inspect("advisories-empty")

	tab.Choose("#export", osvtest.File(t, mirror.Lodash))
	tab.Follow("[action*='/import'] button")
	tab.WaitText("[data-ecosystem=npm]", "Current")

	m.Hold(mirror.Django)
	tab.Follow("[action$='/update'] button")
	tab.WaitText("#advisory-jobs", "Fetching PyPI (3 of 10)")
	tab.Wait("#advisory-jobs progress")
	tab.Inspect("advisories-updating")
	tab.Follow("[action$='/cancel'] button")
	tab.WaitText("#advisory-jobs", "Cancelled. The active data is as it was.")

	_, release := m.Hold(mirror.Django)
	tab.Follow("[action$='/update'] button")
	release()
	tab.WaitText("[data-ecosystem=PyPI]", "Current")
	tab.WaitText("#advisory-jobs", "The base has no export for npm")
	tab.Inspect("advisories")
	tab.Follow("[action$='/rollback'] button")
	tab.WaitText("[data-ecosystem=PyPI]", "Missing")
}

func TestTheWebhookPage(t *testing.T) {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	site := browser.Start(t)
	tab := site.Admin
	check(t, site.CreateProject("shop"))
	tab.Go("/projects/shop")
	tab.Follow("[href$='/webhooks']")
	tab.Fill("#name", "team-chat")
	tab.Fill("#url", "ftp://chat.test/")
	tab.Follow(".card-body .primary")
	tab.WaitText("[role=alert]", "starts with https://")
	tab.Fill("#url", receiver.URL+"/unguessable")
	tab.Follow(".card-body .primary")
	tab.WaitText("#signing-secret", "whsec_")
	must(site.Scan("shop", "branch=main", bytes.NewReader(apptest.SARIF(apptest.Finding{Level: "error"}))))
	tab.WaitText("#deliveries", "Delivered")
	tab.Inspect("webhook-set")

	receiver.Close()
	tab.Follow("[action$='/test'] button")
	tab.WaitText("#deliveries", "refused the connection")
	tab.Inspect("webhook")
	page := browser.Eval[string](tab, "document.documentElement.outerHTML")
	equal(t, strings.Contains(page, "whsec_") || strings.Contains(page, "unguessable"), false)

	tab.Click("[value='alerts.opened']")
	tab.Follow(".card-body .primary")
	tab.Go("/projects/shop/webhooks")
	tab.WaitText(".webhook-about", "Verdict reached, Verdict changed, Alerts opened")
	tab.Inspect("webhooks")
	tab.Follow(".webhook-about a")

	maintainer := site.Invite("", "shop", "maintainer")
	equal(t, []int{maintainer.Go("/projects/shop/webhooks"), maintainer.Go("/admin/advisories")}, "[403 403]")
	tab.Follow("[action$='/remove'] button")
	tab.WaitText(".card-body .primary", "Add the webhook")
}
