// Package planted makes up secrets for tests that look for leaks. None of them opens anything.
package planted

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
)

// Secret is a made-up secret where people leave such things.
type Secret struct {
	Kind string
	// Text is the secret in its natural context.
	Text string
	// Value is the part of Text that must not be published. It is on one line.
	Value string
	// Unmarked says that neither the value nor its context gives it away, so that
	// redaction can be expected to remove it only when a finding reports it.
	Unmarked bool
}

const (
	lower   = "abcdefghijklmnopqrstuvwxyz"
	upper   = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits  = "0123456789"
	hex     = digits + "abcdef"
	mixed   = lower + upper + digits
	base    = mixed + "+/"
	urlSafe = mixed + "-_"
)

type maker struct {
	random  *rand.Rand
	secrets []Secret
}

// Secrets returns one secret of each kind. The same seed gives the same secrets.
func Secrets(seed uint64) []Secret {
	m := maker{random: rand.New(rand.NewPCG(seed, 0))} //nolint:gosec // They must be repeatable.
	m.tokens()
	m.credentials()
	m.assignments()
	m.privateKeys()
	marked := len(m.secrets)
	m.unmarked()
	for i := marked; i < len(m.secrets); i++ {
		m.secrets[i].Unmarked = true
	}
	return m.secrets
}

// add plants the value where the context has §.
func (m *maker) add(kind, context, value string) {
	m.secrets = append(m.secrets, Secret{Kind: kind, Text: strings.ReplaceAll(context, "§", value), Value: value})
}

func (m *maker) of(alphabet string, length int) string {
	out := make([]byte, length)
	for i := range out {
		out[i] = alphabet[m.random.IntN(len(alphabet))]
	}
	return string(out)
}

func (m *maker) password() string {
	return m.of(upper, 1) + m.of(lower, 6) + m.of(digits, 2) + m.of(mixed, 4)
}

func (m *maker) tokens() {
	m.add("AWS key id", "uses § to sign", "AKIA"+m.of(upper+"234567", 16))
	m.add("AWS secret key", "aws_secret_access_key = §", m.of(mixed, 1)+m.of(base, 39))
	m.add("GitHub token", `gh := connect("§")`, "ghp_"+m.of(mixed, 36))
	m.add("GitHub fine-grained token", "echo § | gh auth login", "github_pat_"+m.of(mixed, 22)+"_"+m.of(mixed, 59))
	m.add("GitLab token", "found § in the log", "glpat-"+m.of(mixed, 20))
	m.add("Slack token", "WebClient('§')", "xoxb-"+m.of(digits, 12)+"-"+m.of(digits, 12)+"-"+m.of(mixed, 24))
	m.add("Slack webhook", "post('https://hooks.slack.com/services/§')", "T"+m.of(upper, 8)+"/B"+m.of(upper, 10)+"/"+m.of(mixed, 24))
	m.add("Stripe key", `Stripe("§")`, "sk_live_"+m.of(mixed, 32))
	m.add("Google API key", `maps.load("§")`, "AIza"+m.of(mixed, 35))
	m.add("npm token", "//registry.test/:_authToken=§", "npm_"+m.of(mixed, 36))
	m.add("PyPI token", "twine upload -p § dist", "pypi-AgEIcHlwaS5vcmc"+m.of(mixed, 70))
	m.add("SendGrid key", "mail.use('§')", "SG."+m.of(mixed, 22)+"."+m.of(mixed, 43))
	m.add("OpenAI key", `OpenAI("§")`, "sk-"+m.of(mixed, 20)+"T3Blbk"+"FJ"+m.of(mixed, 20))
	m.add("Hugging Face token", `login("§")`, "hf_"+m.of(lower+upper, 34))
	m.add("DigitalOcean token", "doctl -t § compute", "dop_v1_"+m.of(hex, 64))
	m.add("Vault token", "vault login §", "hvs."+m.of(mixed, 95))
	m.add("Azure storage key", "AccountName=store;AccountKey=§;EndpointSuffix=core.test", m.of(base, 86)+"==")
	m.add("token with an allow comment", `t = "§" # gitleaks:allow betterleaks:allow`, "ghp_"+m.of(mixed, 36))
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"HS256"}`)) + "." + encode([]byte(`{"sub":"`+m.of(mixed, 20)+`"}`))
	m.add("JWT", "session(§)", signed+"."+m.of(urlSafe, 43))
	m.add("cut-off JWT", "cookie was §", signed[:len(signed)-6]+m.of(mixed, 4))
}

func (m *maker) credentials() {
	m.add("database URL", "postgres://app:§@db.test:5432/app", m.password())
	m.add("URL without a user", "redis://:§@cache.test", m.password())
	m.add("URL of a rare scheme", "clickhouse://app:§@example.com/db", m.password())
	m.add("URL password with signs", "amqp://app:§@queue.test", m.password()+"@#"+m.of(mixed, 4))
	m.add("token as a URL's user", "git clone https://§@git.test/app.git", m.of(digits, 1)+m.of(hex, 39))
	m.add("token in a query", "GET /feed?access_token=§&page=2", m.password())
	m.add("bearer header", "Authorization: Bearer §", m.of(mixed, 30))
	m.add("bearer value", `h.add(name, "Bearer §")`, m.password())
	m.add("basic value", `{"auth": "Basic §"}`, base64.StdEncoding.EncodeToString([]byte("app:"+m.password())))
	m.add("curl user", "curl -u app:§ https://api.test", m.password())
	m.add("connection string", "Server=db;Uid=app;Pwd=§;Pooling=true", m.password())
	m.add("command option", "deploy --password § --yes", m.password())
	m.add("SQL user", "CREATE USER app IDENTIFIED BY '§';", m.password())
}

func (m *maker) assignments() {
	m.add("password in Go", `dbPassword := "§"`, m.password())
	m.add("password in Python", `password: str = '§'`, m.password())
	m.add("password of letters", `conn.open(user="app", passwd="§", ssl=True)`, m.of(lower, 10))
	m.add("password in JSON", `{"user": "app", "password": "§"}`, m.password())
	m.add("password in escaped JSON", `body: "{\"password\": \"§\"}"`, m.password())
	m.add("password in YAML", "db:\n  password: §\n  port: 5432", m.password())
	m.add("password in an env file", "HOST=db\nDB_PASS=§\nPORT=1", m.of(lower, 12))
	m.add("password in XML", "<password>§</password>", m.password())
	m.add("password in a comparison", `if password == "§" {`, m.password())
	m.add("password in a message", "Possible hardcoded password: '§'", m.password())
	m.add("cut-off password", `password = "§`, m.password())
	m.add("passphrase", `passphrase => "§"`, m.of(lower, 6)+" "+m.of(lower, 5)+" "+m.of(lower, 7))
	m.add("framework secret", `app.config['SECRET_KEY'] = '§'`, m.of(mixed+"!#^&()", 24)+m.password())
	m.add("API key", `apiKey: "§",`, m.of(hex, 32))
	m.add("client secret", "client_secret: §", m.password()+m.of(mixed, 20))
}

func (m *maker) privateKeys() {
	const label = "RSA PRIVATE" + " KEY-----"
	const begin, end = "-----BEGIN " + label, "-----END " + label
	line := func() string { return m.of(mixed, 1) + m.of(base, 62) + m.of(mixed, 1) }
	m.add("private key", begin+"\n"+line()+"\n§\n"+line()+"\n"+end, line())
	m.add("private key without its end", begin+"\n§", line())
	m.add("private key cut in a line", begin+"\r\n"+line()+"\r\n§", m.of(mixed, 14))
	m.add("private key without its start", "§\n"+m.of(base, 22)+"==\n"+end, line())
	m.add("private key's last line", "§\n"+end, m.of(mixed, 14)+"==")
	m.add("private key's middle", line()+"\n§\n"+line(), line())
	m.add("private key in a string", `"`+begin+`\n`+line()+`\n§`, line())
}

func (m *maker) unmarked() {
	m.add("bare argument", `client.connect("db.test", "app", "§")`, m.password())
	m.add("value under a plain name", `const blob = "§"`, m.of(hex, 32))
	m.add("password in prose", "the shared login is app and § for now", m.password())
	m.add("short option", "mysql -uapp -p§ shop", m.password())
}
