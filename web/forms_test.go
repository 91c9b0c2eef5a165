package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
	"vaglio/internal/testkit/apptest"
)

// adminSite has a project named shop, and returns the cookie of an admin.
func adminSite(t *testing.T) (*site, string) {
	s := newSite(t, Config{}, nil)
	s.Project("shop")
	s.account("admin", "", auth.Admin)
	return s, s.signIn("admin")
}

func (s *site) post(path, form, cookie string) answer {
	return s.send(http.MethodPost, path, strings.NewReader(form), "Cookie", cookie)
}

// says checks the page and the notice that it leaves for the next one.
func (a answer) says(t *testing.T, text string) {
	t.Helper()
	notice, _ := url.QueryUnescape(a.Header.Get("Set-Cookie"))
	if !strings.Contains(a.text+notice, text) {
		t.Errorf("the answer (%d, %s) lacks %q", a.StatusCode, notice, text)
	}
}

func TestMembersPageSaysWhatHappened(t *testing.T) {
	s, admin := adminSite(t)
	member := s.account("member", "shop", auth.Maintainer)
	change := func(form string) answer { return s.post("/projects/shop/members", "user=member&"+form, admin) }
	change("role=viewer").says(t, "is already a maintainer")
	change("role=viewer&seen=reviewer").says(t, "was made a maintainer meanwhile")
	for range 2 {
		change("remove=&seen=maintainer").says(t, "Removed member")
	}
	change("role=viewer&seen=maintainer").says(t, "was removed meanwhile")
	same(t, "the members", s.Count("SELECT count(*) FROM members"), 0)

	s.Exec("UPDATE users SET provider_every_role = 'maintainer' WHERE id = $1", member.UserID)
	change("role=viewer").says(t, "stays a maintainer")
	change("remove=&seen=viewer").says(t, "stays a maintainer")
}

func TestARefusedAdvisorFormAsksForItsKeyAgain(t *testing.T) {
	s, admin := adminSite(t)
	refused := s.post("/admin/advisor", "url=nonsense&model=m&key="+password, admin)
	refused.says(t, "Enter the key again")
	same(t, "whether the page holds the key", strings.Contains(refused.text, password), false)
}

func TestProjectNamesDifferByMoreThanCase(t *testing.T) {
	s, _ := adminSite(t)
	_, err := s.Projects.Create(t.Context(), auth.Operator(), "Shop", "")
	same(t, "whether Shop is refused", fault.Is(err, fault.AlreadyExists), true)

	older := s.Project("older")
	s.Exec("UPDATE projects SET name = 'Shop' WHERE id = $1", older.ID)
	found, err := s.Projects.Get(t.Context(), auth.Operator(), "Shop")
	apptest.Check(t, err)
	same(t, "the stored project named Shop", found.ID, older.ID)
}

func TestExclusionsThatWouldDoNothingAreRefused(t *testing.T) {
	s, _ := adminSite(t)
	s.Exec("UPDATE projects SET exclusions = '{!stored}'")
	for pattern, valid := range map[string]bool{
		`vendor\key.pem`: false, `vendor\*`: false, "vendor, docs": false, "!key.pem": false, `"vendor"`: false, "'my docs'": false, "bob's": true,
		"!stored": true, "*.{js,css}": true, `pages/\[id\].js`: true, `a\,b`: true, `\!a`: true,
	} {
		shop, err := s.Projects.Get(t.Context(), auth.Operator(), "shop")
		apptest.Check(t, err)
		shop.Exclusions = []string{"!stored", pattern}
		_, err = s.Projects.Save(t.Context(), auth.Operator(), "shop", shop.Revision, shop.Settings)
		same(t, "whether it saves "+pattern, err == nil, valid)
	}
}

func TestPackagesAreFoundAsPeopleWriteThem(t *testing.T) {
	s, admin := adminSite(t)
	var components []string
	for _, c := range [][3]string{
		{"org.apache.logging.log4j:log4j-core", "2.14.1", "maven/org.apache.logging.log4j/log4j-core"},
		{"github.com/gin-gonic/gin", "v1.6.3", "golang/github.com/gin-gonic/gin"},
		{"python-dateutil", "2.8.2", "pypi/python-dateutil"}, {"Django", "4.2.1", "pypi/django"}, {"@types/node", "20.1.0", "npm/%40types/node"},
	} {
		components = append(components, fmt.Sprintf(`{"type":"library","name":%q,"version":%q,"purl":"pkg:%s@%[2]s"}`, c[0], c[1], c[2]))
	}
	sbom := `{"bomFormat":"CycloneDX","specVersion":"1.6","components":[` + strings.Join(components, ",") + `]}`
	s.Wait(s.Submit("shop", apitype.Submission{Branch: "main"}, []byte(sbom)).ID)
	for text, want := range map[string]int{
		"log4j@2.14": 1, "gin@1.6": 1, "gin@v1.6": 1, "python_dateutil": 1, "django==4.2": 1, "django 4.2": 1, "pkg:pypi/django@4.2": 1,
		"@types/node": 1, "@types/node@20": 1, "pkg:npm/%40types/node@20.1.0?a=b": 1, "log4j@14": 0, "django==5": 0, "pkg:npm/django": 0,
	} {
		uses, err := s.Scans.Uses(t.Context(), auth.Operator(), text, 10)
		apptest.Check(t, err)
		same(t, "the matches of "+text, len(uses), want)
	}
	// Without advisory data the scan is incomplete.
	s.get("/packages?q=absent", "Cookie", admin).says(t, `id="incomplete"`)
}

func TestASignedInUserAcceptsAnInvitation(t *testing.T) {
	s, _ := adminSite(t)
	s.account("member", "", "")
	member := s.signIn("member")
	link, err := s.Auth.Invite(t.Context(), auth.Operator(), auth.NewInvitation{Role: auth.Reviewer, Project: "shop"})
	apptest.Check(t, err)
	path := LinkPath + link.Secret
	s.get(path).says(t, "Sign in to accept")
	s.get(path, "Cookie", member).says(t, "Accept as member")
	s.post(path, "accept=", member).says(t, "Accepted the invitation")
	same(t, "the project's status", s.get("/projects/shop", "Cookie", member).StatusCode, http.StatusOK)
	same(t, "the used link's status", s.get(path).StatusCode, http.StatusNotFound)

	reset, err := s.Auth.ResetLink(t.Context(), auth.Operator(), "admin")
	apptest.Check(t, err)
	s.post(LinkPath+reset.Secret, "accept=", member).says(t, "not an invitation")
}

func TestTheAuditLogHasFailedSignIns(t *testing.T) {
	s, _ := adminSite(t)
	for range 12 {
		s.trySignIn("admin", "not the password")
	}
	s.trySignIn(password, "")
	for filter, want := range map[auth.AuditFilter]int{
		{Action: "Session.Refuse", Actor: "ADMIN"}: 10, {Action: "session.lockout"}: 1, {Actor: "(unknown)"}: 1, {Actor: password}: 0,
	} {
		page, err := s.Auth.AuditLog(t.Context(), auth.Operator(), filter)
		apptest.Check(t, err)
		same(t, fmt.Sprint("the entries for ", filter), len(page.Items), want)
	}
}

func TestJobsShowEveryKindAndWhyTheyWait(t *testing.T) {
	s, admin := adminSite(t)
	s.StopWorker()
	s.Exec("DELETE FROM workers")
	s.Submit("shop", apitype.Submission{}, apptest.SARIF())
	s.get("/admin/jobs", "Cookie", admin).says(t, "kind=webhook")
	s.get(fmt.Sprint("/admin/jobs/", s.Count("SELECT max(id) FROM jobs")), "Cookie", admin).says(t, "No worker is running")
}

func TestDeletingABaseline(t *testing.T) {
	s, admin := adminSite(t)
	first := s.Scan("shop", "main", apptest.Finding{Path: "a.go"})
	second := s.Scan("shop", "main", apptest.Finding{Path: "b.go"})
	s.get(fmt.Sprint("/scans/", first.ID, "/delete"), "Cookie", admin).says(t, "the baseline of 1 later scan")
	apptest.Eventually(t, "every job has ended", func() bool { return s.Count("SELECT count(*) FROM jobs WHERE finished_at IS NULL") == 0 })
	apptest.Check(t, s.Scans.Delete(t.Context(), auth.Operator(), first.ID, first.FindingsRevision, "A mistake"))
	s.get(fmt.Sprint("/scans/", second.ID, "/coverage"), "Cookie", admin).says(t, "since deleted")
}

func TestRacingAProjectsDeletionIsNotFound(t *testing.T) {
	s, admin := adminSite(t)
	deletion, err := s.Pool.Begin(t.Context())
	apptest.Check(t, err)
	_, err = deletion.Exec(t.Context(), "DELETE FROM projects")
	apptest.Check(t, err)
	answered := make(chan answer)
	go func() { answered <- s.post("/admin/invitations", "project=shop&role=viewer", admin) }()
	apptest.Eventually(t, "the request waits for the deletion", func() bool {
		return s.Count("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'") > 0
	})
	apptest.Check(t, deletion.Commit(t.Context()))
	same(t, "the status", (<-answered).StatusCode, http.StatusNotFound)
}
