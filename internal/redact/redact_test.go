package redact

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"vaglio/internal/model/finding"
	"vaglio/internal/testkit/planted"
)

// checkedText redacts the text and checks what holds for every text.
func checkedText(t *testing.T, r *Redactor, text string) string {
	t.Helper()
	clean := r.Text(text)
	if r.Text(clean) != clean || New(nil).Text(clean) != clean {
		t.Errorf("a second pass changes %.300q", clean)
	}
	if strings.Count(clean, "\n") != strings.Count(text, "\n") || utf8.ValidString(text) && !utf8.ValidString(clean) {
		t.Errorf("lines or characters of %.300q are broken in %.300q", text, clean)
	}
	return clean
}

// The cases have § where a made-up value goes, so that this file scans clean.
func TestOnlyTheSecretGoes(t *testing.T) {
	value := "Xq" + "7vLm2" + "Rt9z"
	for _, context := range []string{
		"postgres://app:§@db.test/shop", `password = "§" // rotate`, "a\r\npwd=§\r\nb", "Authorization: Bearer §",
		"GET /?token=§&page=2", "password: '§'\nconnect(§)", `{"secret":"§","id":4}`,
	} {
		if got, want := checkedText(t, New(nil), strings.ReplaceAll(context, "§", value)), strings.ReplaceAll(context, "§", Mark); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOrdinaryTextStays(t *testing.T) {
	commit, digest := strings.Repeat("9fceb02d0a", 2)+"e598e95dc970b74767f1", strings.Repeat("0123456789abcdef", 4)
	for _, text := range []string{
		commit, "fixed the auth commit: " + commit, "image@sha256:" + digest, "pkg:npm/jsonwebtoken@8.5.1",
		"golang.org/x/oauth2 v0.1.0 h1:" + "isLCZuhj4v+tYv7eskaN4v/TM+A1begWWgyVJDdl1+Y=",
		"jsonwebtoken: GHSA-8cf7-32gw-wr33", "token: CVE-2022-23529", "go/hardcoded-password", "src/auth/token_secret.go",
		`password = os.Getenv("DB_PASSWORD")`, `token := lexer.Next()`, `password: ${DB_PASSWORD}`, `token = "identifier"`,
		`q = "WHERE password = '" + given + "'"`, "https://host.test:8080/@scope/name", "ssh://git@host.test/app.git",
		"Use Bearer authentication, not Basic authentication.", `bypass = "always"`, "cpe:2.3:a:parse-passwd:auth-token:1.0.0:*:*:*:*:*:*:*",
		`"parse-passwd": "^1.0.0",`, "postgres://%s:%s@%s/db",
		`strings.HasPrefix(key, "-----BEGIN RSA PRIVATE` + ` KEY-----") && x509.ParsePKCS1PrivateKey(der)`,
	} {
		if got := New(nil).Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestCleanTextCostsNoAllocation(t *testing.T) {
	r := New([]string{"some/reported value", "ab12cd", "swordfish"})
	text := "The session token, key and password of an account reach https://host.test/%s\n\tq := r.Get(\"secret\")"
	if n := testing.AllocsPerRun(100, func() { r.Text(text) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestReportedValuesGoInEveryForm(t *testing.T) {
	value := `zq/81 "k<é😀&x\y`
	quoted, _ := json.Marshal(value)
	first, second := "first line of 2 here", "and-the-second-1"
	long := strings.Repeat("0a1b2c3d4e5f6g7h8i9j", 10)
	r := New([]string{value, first + "\r\n" + second, long, "", " ", "hunter2", "swordfish", "overlap-12345", "12345-overlap"})
	for _, form := range []string{
		value, string(quoted[1 : len(quoted)-1]), `zq\/81 \"k<\u00E9\ud83d\ude00&x\\y`, url.QueryEscape(value), url.PathEscape(value),
		strings.ToLower(url.PathEscape(value)), first, second, long, long[:128], "hunter2", "swordfish", "overlap-12345-overlap",
	} {
		if got := checkedText(t, r, "saw ("+form+") there"); got != "saw ("+Mark+") there" {
			t.Errorf("%q became %q", form, got)
		}
	}
}

func TestShortValuesShredNothing(t *testing.T) {
	r := New([]string{"a", "go", "postgres", "password", "secret-key", "1234", "ab12", "REDACTED", "ACTED]x1"})
	for _, text := range []string{
		"go/a-rule", "deploy/postgres/init.sql", "python.postgres.hardcoded-secret-key", "CVE-2020-1234", "Hardcoded password in a go file",
		"f00ab12cd", "see deploy/postgres/init.sql", "build 51234", Mark,
	} {
		if got := r.Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestDraftLosesItsOwnSecretsHoweverShort(t *testing.T) {
	d := finding.Draft{Secrets: []string{"x7", "admin"}, Finding: finding.Finding{
		Rule: "admin-rule", Path: "admin/x7.go", Message: "swordfish", Snippet: "run -padmin x7\nmax7",
		Metadata: finding.Metadata{Match: "admin", Flow: []finding.Step{{Message: "from x7"}}},
	}}
	New([]string{"x7", "admin", "swordfish"}).Draft(&d)
	got := strings.Join([]string{d.Rule, d.Path, d.Message, d.Snippet, d.Metadata.Match, d.Metadata.Flow[0].Message}, "|")
	if want := strings.ReplaceAll("admin-rule|admin/x7.go|§|run -p§ §\nmax7|§|from §", "§", Mark); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestManyValuesFromManyGoroutines(t *testing.T) {
	values := make([]string, 200_000)
	for i := range values {
		values[i] = fmt.Sprintf("same-start-%07d", 2*i)
	}
	r := New(values)
	var group sync.WaitGroup
	for seed := range uint64(4) {
		group.Go(func() {
			for i := range 2000 {
				if gone := r.Text(fmt.Sprintf("xsame-start-%07dx", i*97)) == "x"+Mark+"x"; gone != (i%2 == 0) {
					t.Errorf("value %d gone: %v", i*97, gone)
				}
			}
			for _, secret := range planted.Secrets(seed) {
				checkedText(t, r, secret.Text)
			}
		})
	}
	group.Wait()
}

// Were any step quadratic, these would take many minutes.
func TestLargeRepetitiveTexts(t *testing.T) {
	secret := planted.Secrets(1)[0]
	r := New([]string{strings.Repeat("a", 5000) + "b"})
	for _, unit := range []string{
		"a", "key", "curl ", "eyJ", "://a:", "pass" + "word=a1b2c3 \n", "-----BEGIN PRIVATE" + " KEY-----", secret.Text + " ", `\u00`, "%2",
	} {
		t.Run(unit[:min(len(unit), 5)], func(t *testing.T) {
			if clean := checkedText(t, r, strings.Repeat(unit, 256<<10/len(unit))+"\n"+secret.Text); strings.Contains(clean, secret.Value) {
				t.Error("the secret at the end is left")
			}
		})
	}
}

type lazyValue string

func (v lazyValue) LogValue() slog.Value { return slog.StringValue(string(v)) }

func TestLogs(t *testing.T) {
	secret := planted.Secrets(1)[0]
	var out bytes.Buffer
	log := slog.New(Logs(slog.NewJSONHandler(&out, nil))).With("early", secret.Text).WithGroup("job")
	log.Debug("hidden")
	log.Info(secret.Text, "err", fmt.Errorf("open: %w", errors.New(secret.Text)), "lazy", lazyValue(secret.Text),
		"bytes", []byte(secret.Text), slog.Group("inner", "list", []string{secret.Text}), "password", "letmein", "count", 3)
	line := out.String()
	if strings.Count(line, Mark) != 7 || strings.Contains(line, secret.Value) || !strings.Contains(line, `"count":3`) || strings.Contains(line, "hidden") {
		t.Error(line)
	}
}
