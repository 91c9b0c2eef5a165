package api

import (
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"

	"vaglio/internal/service/project"
)

func TestEverySettingOfThePolicyCanBeChanged(t *testing.T) {
	const body = `{"policy": {"off": true, "most": {"low": 1}, "fail_on_secrets": true, "fail_on_exploited": true, "only_new": true,
		"required_scanners": ["lint"], "always_block": {"rules": ["B102"]}, "fail_on_overdue": true, "max_acceptance_days": 30}}`
	var change settingsChange
	if err := json.Unmarshal([]byte(body), &change); err != nil {
		t.Fatal(err)
	}
	for field, value := range reflect.ValueOf(change.applyTo(project.Settings{}).Policy).Fields() {
		if value.IsZero() {
			t.Errorf("the request did not set %s", field.Name)
		}
	}
}
