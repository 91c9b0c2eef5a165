package vault_test

import (
	"bytes"
	"testing"
)

func TestASealedSecretOpensOnlyWholeAndUnderItsKey(t *testing.T) {
	key, _, _ := newKey(t)
	other, _, _ := newKey(t)
	secret := []byte("known only to the receiver")
	sealed, err := key.Seal(secret)
	check(t, err)
	if opened, err := key.Unseal(sealed); err != nil || !bytes.Equal(opened, secret) || bytes.Contains(sealed, secret) {
		t.Errorf("sealed as %q, it opened as %q: %v", sealed, opened, err)
	}
	if _, err := other.Unseal(sealed); err == nil {
		t.Error("another key opened it")
	}
	for size := range sealed {
		if opened, err := key.Unseal(sealed[:size]); err == nil {
			t.Fatalf("its first %d bytes opened as %q", size, opened)
		}
	}
}
