//go:build engines

package counterparts

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The third setting lets Gitea start in a container whose only account is root.
const giteaConfig = `RUN_USER = %s
WORK_PATH = %s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %s
ROOT_URL = %s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[oauth2]
JWT_SIGNING_ALGORITHM = ES256
[cron.update_checker]
ENABLED = false
`

// gitea is a provider with one account, "developer".
type gitea struct {
	t             *testing.T
	url, password string
}

func startGitea(t *testing.T) gitea {
	home, address := t.TempDir(), freeAddress(t)
	g := gitea{t, "http://" + address, rand.Text()}
	account, err := user.Current()
	check(t, err)
	config := filepath.Join(home, "app.ini")
	check(t, os.WriteFile(config, fmt.Appendf(nil, giteaConfig, account.Username, home, strings.TrimPrefix(address, "127.0.0.1:"), g.url), 0o600))
	launch(t, command(home, "gitea", "--config", config, "web"), g.url+"/api/healthz")
	output, err := command(home, "gitea", "--config", config, "admin", "user", "create", "--admin",
		"--username", "developer", "--email", "developer@example.test", "--password", g.password, "--must-change-password=false").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return g
}

func (g gitea) call(method, path, body string) (reply map[string]any) {
	g.t.Helper()
	request, err := http.NewRequest(method, g.url+path, strings.NewReader(body))
	check(g.t, err)
	request.SetBasicAuth("developer", g.password)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	check(g.t, err)
	defer response.Body.Close()
	if _ = json.NewDecoder(response.Body).Decode(&reply); response.StatusCode >= http.StatusBadRequest {
		g.t.Fatalf("%s %s: %s %v", method, path, response.Status, reply)
	}
	return reply
}

var hiddenField = regexp.MustCompile(`<input type="hidden" name="([^"]+)" value="([^"]*)"`)

// signIn plays a new browser: through Gitea's sign-in and its consent, and back. It returns the browser and where it ended.
func (g gitea) signIn(vaglio string) (browser *http.Client, status int, page string) {
	jar, err := cookiejar.New(nil)
	check(g.t, err)
	browser = &http.Client{Jar: jar}
	response, err := browser.Get(vaglio + "/sign-in/oidc")
	for range 3 {
		check(g.t, err)
		body, _ := io.ReadAll(response.Body)
		check(g.t, response.Body.Close())
		at := response.Request.URL
		if page = string(body); strings.HasPrefix(at.String(), vaglio+"/") {
			return browser, response.StatusCode, page
		}
		action, form := "/login/oauth/grant", url.Values{"granted": {"true"}}
		if at.Path == "/user/login" {
			action, form = at.Path, url.Values{"user_name": {"developer"}, "password": {g.password}}
		}
		for _, field := range hiddenField.FindAllStringSubmatch(page, -1) {
			form.Set(field[1], html.UnescapeString(field[2]))
		}
		response, err = browser.PostForm(g.url+action, form)
	}
	g.t.Fatalf("the browser never came back: %.500s", page)
	return nil, 0, ""
}

func TestSignInThroughGitea(t *testing.T) {
	t.Parallel()
	g, address := startGitea(t), freeAddress(t)
	application := g.call(http.MethodPost, "/api/v1/user/applications/oauth2",
		`{"name": "vaglio", "confidential_client": true, "redirect_uris": ["http://`+address+`/sign-in/oidc/callback"]}`)
	server := serve(t, "--listen", address, "--public-url", "http://"+address,
		"--oidc-issuer", fmt.Sprint(g.call(http.MethodGet, "/.well-known/openid-configuration", "")["issuer"]),
		"--oidc-client-id", fmt.Sprint(application["client_id"]), "--oidc-client-secret", fmt.Sprint(application["client_secret"]),
		"--oidc-group", "CN=sec,OU=x=admin", "--oidc-group", "team-a=shop:viewer,team-b:owners=shop:maintainer")
	expect := func(when string, project, settings int) {
		t.Helper()
		browser, _, _ := g.signIn(server.URL)
		for path, want := range map[string]int{"/projects/shop": project, "/projects/shop/settings": settings} {
			response, err := browser.Get(server.URL + path)
			check(t, err)
			if check(t, response.Body.Close()); response.StatusCode != want || response.Request.URL.Path != path {
				t.Errorf("%s, %s gave %s at %s", when, path, response.Status, response.Request.URL.Path)
			}
		}
	}

	if _, status, page := g.signIn(server.URL); status != http.StatusForbidden || !strings.Contains(page, "None of your groups") {
		t.Fatalf("without a group: %d\n%s", status, server.Output())
	}
	// Gitea names an organisation and each of its teams as groups.
	g.call(http.MethodPost, "/api/v1/orgs", `{"username": "team-a"}`)
	g.call(http.MethodPost, "/api/v1/orgs", `{"username": "team-b"}`)
	expect("in both", http.StatusOK, http.StatusOK)
	g.call(http.MethodDelete, "/api/v1/orgs/team-b", "")
	expect("after leaving one", http.StatusOK, http.StatusForbidden)
}
