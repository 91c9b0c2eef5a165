package api_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/scanner/report"
	"vaglio/internal/service/auth"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/planted"
)

// canary is ordinary text. Finding it in each place shows that the search there can succeed.
const canary = "ordinary-canary-text"

// TestPlantedSecretsAppearNowhere makes a scan for each text field of each format, with a file for each kind of secret.
func TestPlantedSecretsAppearNowhere(t *testing.T) {
	w := watch(t)
	var scans []int64
	seed := uint64(0)
	for _, format := range report.Formats() {
		template, err := os.ReadFile(filepath.Join("testdata", format+".json"))
		apptest.Check(t, err)
		if plain := w.scanOf("", template); plain.PublishedAt == nil || plain.Summary.Total+plain.Summary.Components == 0 {
			t.Fatalf("the template of %s gives nothing to look at: %+v", format, plain)
		}
		var document any
		apptest.Check(t, json.Unmarshal(template, &document))
		eachText(document, format, func(field, text string, set func(string)) {
			seed++
			var files [][]byte
			var named []object
			for i, secret := range planted.Secrets(seed) {
				// A secret stands alone in its field, or on a line after what was there.
				set([]string{secret.Text, text + "\n" + secret.Text}[(i+int(seed))%2])
				files = append(files, marshal(t, document))
				if w.expect(secret, field); secret.Unmarked {
					named = append(named, object{"RuleID": "named", "Secret": secret.Value, "File": "named.txt"})
				}
			}
			set(text)
			accepted, err := w.world.TrySubmit(auth.Operator(), "shop", apitype.Submission{}, append(files, marshal(t, named))...)
			apptest.Check(t, err)
			scans = append(scans, accepted.ID)
		})
	}
	scans = append(scans, w.world.Submit("shop", apitype.Submission{}, apptest.SARIF(apptest.Finding{Message: canary})).ID)
	w.world.Log.Info(canary)
	published := 0
	for _, id := range scans {
		if w.visit(w.world.Wait(id)) {
			published++
		}
	}
	// A few fields, such as a format's version, cannot hold a secret without the file being refused.
	if published < len(scans)*9/10 {
		t.Errorf("only %d of %d scans were published", published, len(scans))
	}
	w.dump()
	w.conclude()
	t.Logf("%d secrets in %d fields, of which %d were refused", len(w.wanted), seed, len(scans)-published)
}

func marshal(t *testing.T, value any) []byte {
	t.Helper()
	data, err := json.Marshal(value)
	apptest.Check(t, err)
	return data
}

func eachText(node any, path string, visit func(field, text string, set func(string))) {
	child := func(name string, value any, set func(string)) {
		if text, ok := value.(string); ok {
			visit(path+"/"+name, text, set)
		} else {
			eachText(value, path+"/"+name, visit)
		}
	}
	switch node := node.(type) {
	case object:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			child(key, node[key], func(text string) { node[key] = text })
		}
	case []any:
		for i, value := range node {
			child(fmt.Sprint(i), value, func(text string) { node[i] = text })
		}
	}
}
