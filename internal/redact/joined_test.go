package redact_test

import (
	"strings"
	"testing"

	"vaglio/internal/redact"
	"vaglio/internal/testkit/planted"
)

// Readers make a message out of several fields, and tools put tokens in sentences.
func TestSecretsAreFoundWithTextJoinedToThem(t *testing.T) {
	for seed := range uint64(5) {
		for _, secret := range planted.Secrets(seed) {
			for _, after := range []string{": a handler", ", or so", ") here", ". Remove it.", " is affected"} {
				text := "Found in\nthe line " + secret.Text + after
				if clean := redact.New(nil).Text(text); !secret.Unmarked && strings.Contains(clean, secret.Value) {
					t.Errorf("%s stays in %q", secret.Kind, clean)
				}
			}
		}
	}
}
