package assess_test

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/redact/assess"
)

func TestAPasswordIsJudgedByItsValueAndItsFile(t *testing.T) {
	files := [...]string{"deploy/compose.yml", "src/db.py", "tests/test_db.py", "locales/nl.json"}
	// One letter for each file: it counts (C), is doubtful (d) or is no secret (-).
	for value, want := range map[string]string{
		"xK9#mP2" + "$vL5q8wZ": "CCCC", "Harbour-1987!": "CCd-", "sunflower": "Cd--", "admin123": "CC--", "maple river stone lantern": "Cdd-",
		"postgres": "d---", "password": "d---", "test123": "dd--", "wrong_password": "d---", "shopdb": "dd--",
		"Fever Password": "----", "Contraseña": "----", "your-api-key": "----", "changeme": "----", "DB_PASSWORD": "----",
		`\u03a0\u03b1\u03bb\u03ac\u03bf`: "----", "*db-password": "----", "user.password,": "----",
		"${DB_PASSWORD}": "----", "{{ vault_db }}": "----", "<password>": "----", "/run/secrets/db": "----", "hashlib.sha256(x.encode())": "----",
		"$2b$12$" + strings.Repeat("Qx7pLm2Zr9", 5):              "----",
		base64.StdEncoding.EncodeToString([]byte("user:secret")): "d---",
	} {
		got := ""
		for _, file := range files {
			c := assess.Candidate{Value: value, Role: assess.Password, Setting: assess.SettingOf(file), Nearby: "user: shopdb\n"}
			switch reason := c.Reason(); {
			case reason == finding.NotASecret:
				got += "-"
			case reason.Doubtful():
				got += "d"
			default:
				got += "C"
			}
		}
		if got != want {
			t.Errorf("%q is %s, want %s", value, got, want)
		}
	}
}

func TestGeneratedValuesCountEvenInATest(t *testing.T) {
	const lower, digits = "abcdefghijklmnopqrstuvwxyz", "0123456789"
	mixed := lower + strings.ToUpper(lower) + digits
	random := rand.New(rand.NewPCG(1, 2))
	for _, kind := range []struct {
		alphabet      string
		length, least int
	}{
		{mixed, 12, 950}, {mixed, 16, 990}, {mixed, 32, 995}, {mixed + "!@#$%^&*", 12, 930}, {mixed + "!@#$%^&*", 20, 985},
		{lower, 16, 930}, {lower + digits, 20, 985}, {digits + "abcdef", 32, 990}, {lower + digits + "!@#$%^&*(-_=+)", 50, 990},
	} {
		counted := 0
		for range 1000 {
			value := make([]byte, kind.length)
			for i := range value {
				value[i] = kind.alphabet[random.IntN(len(kind.alphabet))]
			}
			if (assess.Candidate{Value: string(value), Role: assess.Password, Setting: assess.Example}).Reason() == finding.RandomValue {
				counted++
			}
		}
		t.Logf("%d characters out of %d: %d of 1,000 count", kind.length, len(kind.alphabet), counted)
		if counted < kind.least {
			t.Errorf("want at least %d", kind.least)
		}
	}
}

func TestNamesHaveRoles(t *testing.T) {
	for role, names := range map[assess.Role]string{
		assess.Password: "password DB_PASS dbPwd spring.datasource.password PGPASSWORD password_prod",
		assess.Key:      "SECRET_KEY secret_key_base apiKey APIKey client_secret _authToken",
		assess.Public:   "public_key PublicKeyToken client_id password_hash csrf_token password_file hashed_password",
		assess.Unclear:  "key bypass compass tokenizer",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := assess.RoleOf(name); got != role {
				t.Errorf("%s has the role %d, want %d", name, got, role)
			}
		}
	}
}
