package alert_test

import (
	"crypto/rand"
	"fmt"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/service/project"
	"vaglio/internal/service/standing"
)

func TestTheGatesAlwaysBlockedReasonListsItsAlerts(t *testing.T) {
	w := newWorld(t)
	w.scan("shop", "apple lime")
	w.configure("shop", func(s *project.Settings) { s.Policy.AlwaysBlock.Rules = []string{"rule-l"} })
	w.scan("shop", "apple lime lemon")
	judged := must(w.Standing.Gate(t.Context(), operator, "shop", standing.Subject{}))
	w.expect(judged.Reasons[0].Filter, "lime lemon")
	w.configure("shop", func(s *project.Settings) { s.Policy.AlwaysBlock.Rules = nil })
	w.expect("always_blocked=true", "")
}

func TestOneSecretIsListedFromEveryPipeline(t *testing.T) {
	w := newWorld(t)
	one, other := rand.Text(), rand.Text()
	for i, secret := range []string{one, other, one} {
		report := fmt.Appendf(nil, `[{"RuleID": "generic-api-key", "Description": "leak%d", "File": "%[1]d.env", "StartLine": 1, "Secret": %[2]q, "Match": "key = %[2]s"}]`, i, secret)
		w.Wait(w.Submit("shop", apitype.Submission{Branch: "main", Format: "gitleaks", Target: fmt.Sprint("service-", i)}, report).ID)
	}
	bySecret := "secret=" + w.named("leak0").Metadata.SecretID
	w.expect(bySecret, "leak0 leak2")
	w.expect(bySecret+"&q=2.env", "leak2")
}
