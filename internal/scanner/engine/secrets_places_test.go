package engine_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/finding"
)

// findingsByFile scans one file for each entry, with the value in place of §.
func findingsByFile(t *testing.T, contents map[string]string, value string) map[string][]finding.Draft {
	tree := files{}
	for name, content := range contents {
		tree[name] = strings.ReplaceAll(content, "§", value) + "\n"
	}
	found := map[string][]finding.Draft{}
	for _, d := range scanTree(t, tree, "secrets").Drafts {
		found[d.Path] = append(found[d.Path], d)
	}
	return found
}

func expectOneSecretEach(t *testing.T, contents map[string]string, value string) {
	t.Helper()
	found := findingsByFile(t, contents, value)
	for name := range contents {
		drafts := found[name]
		if len(drafts) != 1 || drafts[0].Severity == finding.Info || !slices.Contains(drafts[0].Secrets, value) || strings.Contains(drafts[0].Snippet, value) {
			t.Errorf("%s: got %+v", name, drafts)
		}
	}
}

func TestAProvidersTokenCountsWhereverItIs(t *testing.T) {
	t.Parallel()
	places := map[string]string{
		"package-lock.json":       `{"resolved": "git+https://§@git.example.org/a.git#a5204642"}`,
		"poetry.lock":             `url = "https://bot:§@git.example.org/a.git"`,
		"yarn.lock":               `  resolved "https://registry.test/a.tgz?t=§#1f"`,
		"node_modules/a/index.js": `use("§")`,
		"js/bootstrap.js":         `use("§")`,
		"gradlew":                 `fetch §`,
		"logo.svg":                `<desc>§</desc>`,
		"run.ipynb":               `{"outputs": ["done\n§\n"]}`,
		"tests/test_api.py":       `TOKEN = "§"`,
		"docs/api.md":             `curl -H "Authorization: Bearer §" https://api.test`,
	}
	expectOneSecretEach(t, places, token(1))
	expectOneSecretEach(t, places, "npm_"+madeUp(2, alphanumeric, 36))
}

func TestAPasswordIsFoundHoweverItIsWritten(t *testing.T) {
	t.Parallel()
	settings := map[string]string{
		"site/settings.py":       `SECRET_KEY = '§'`,
		"site/config.py":         `DB = os.environ.get("DB_PASSWORD", "§")`,
		"config/db.js":           `const pw = process.env.DB_PASS || '§';`,
		"wp-config.php":          `define( 'DB_PASSWORD', '§' );`,
		"settings.xml":           `<password>§</password>`,
		"Web.config":             `<add key="SmtpPassword" value="§" />`,
		"appsettings.json":       `{"Db": "Server=db;Uid=app;Pwd=§;Pooling=true"}`,
		"pod.yaml":               "- name: DB_PASSWORD\n  value: §",
		"compose.yml":            "    - DB_PASS=§",
		"returns.yml":            "db:\r  pass: §\r  port: 1",
		"compose.prod.yml":       "    DB_PASS: ${DB_PASS:-§}",
		"application.properties": "spring.datasource.password=§",
		"Dockerfile":             "ENV DB_PASS §",
		"redis.conf":             "requirepass §",
		".netrc":                 "machine git.test login bot password §",
		".pgpass":                "db:5432:shop:app:§",
		"db_password.txt":        "§",
		"backup.sh":              "mysqldump -uapp -p§ shop",
		"users.sql":              "CREATE USER app IDENTIFIED BY '§';",
		"Db.java":                `source.setPassword("§");`,
		"main.tf":                `password = "§"`,
		"queue.go":               `dial("nats://app:§@queue:4222")`,
		"run.ipynb":              `{"source": ["db_pass = \"§\"\n"]}`,
		"Pipfile.lock":           `{"url": "https://bot:§@pypi.internal/simple"}`,
	}
	expectOneSecretEach(t, settings, "Harbour1987")
	settings["tests/test_db.py"], settings["README.md"] = `connect(password="§")`, `password: "§"`
	expectOneSecretEach(t, settings, madeUp(3, alphanumeric, 24))
	expectOneSecretEach(t, map[string]string{"settings.py": `SECRET_KEY = '§'`, "app.py": `app.config["SECRET_KEY"] = b"§"`},
		"k"+madeUp(4, "abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)", 49))
}

func TestWhatIsNoSecretIsLeftOutOrDoubtful(t *testing.T) {
	t.Parallel()
	found := findingsByFile(t, map[string]string{
		"tests/test_login.py": `login(user="alice", password="password")`,
		"locales/en.json":     `{"form.fever_password": "Fever Password"}`,
		"docs/api.md":         `curl -H "X-Api-Key: your-api-key" https://api.test`,
		"config/routes.rb":    `get "/login/forgot_password" => "login#forgot_password"`,
		"ask.js":              `ask("Password:",x,"y")`,
		"deploy.yml":          "persist-credentials: false\npassword: ${{ secrets.DB }}",
		"package-lock.json":   `{"integrity": "sha512-§", "registry-auth-token": "^3.0.1"}`,
		"compose.yml":         "POSTGRES_USER: shop\nPOSTGRES_PASSWORD: shop-db\nPOSTGRES_DB: shop-db",
		"secret.yaml":         "kind: Secret\ndata:\n  password: " + base64.StdEncoding.EncodeToString([]byte("postgres")),
	}, madeUp(5, alphanumeric, 86))
	var listed []string
	for name, drafts := range found {
		for _, d := range drafts {
			listed = append(listed, fmt.Sprint(name, " ", d.Severity, " ", d.Metadata.SecretReason))
		}
	}
	slices.Sort(listed)
	equal(t, listed, []string{"compose.yml info maybe_example", "secret.yaml info maybe_example"})
}

func TestATokenInANewlyReadPlaceIsNoTwinOfAnother(t *testing.T) {
	t.Parallel()
	value := "npm_" + madeUp(6, alphanumeric, 36)
	drafts := findingsByFile(t, map[string]string{"a.txt": "<t>§</t>\nuse(\"§\")"}, value)["a.txt"]
	if len(drafts) != 2 || drafts[0].Content == value || drafts[1].Content != value || drafts[0].SecretValue != value {
		t.Errorf("got %+v", drafts)
	}
}
