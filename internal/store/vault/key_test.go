package vault_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"vaglio/internal/model/fault"
	"vaglio/internal/store/db"
	"vaglio/internal/store/vault"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var check = apptest.Check

func newKey(t *testing.T) (*vault.Key, *db.Queries, string) {
	queries, path := db.New(pgtest.Pool(t)), filepath.Join(t.TempDir(), "key")
	key, err := vault.Open(t.Context(), queries, path)
	check(t, err)
	return key, queries, path
}

func encrypt(t *testing.T, key *vault.Key, plain []byte) []byte {
	var ciphertext bytes.Buffer
	w, err := key.Encrypt(&ciphertext)
	check(t, err)
	_, err = w.Write(plain)
	check(t, errors.Join(err, w.Close()))
	return ciphertext.Bytes()
}

func decrypt(key *vault.Key, ciphertext io.Reader) ([]byte, error) {
	plain, err := key.Decrypt(ciphertext)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
}

func TestKeyIsPrivateStableAndNotInTheDatabase(t *testing.T) {
	key, queries, path := newKey(t)
	again, err := vault.Open(t.Context(), queries, path)
	check(t, err)
	if !bytes.Equal(key.Derive("a"), again.Derive("a")) || bytes.Equal(key.Derive("a"), key.Derive("b")) {
		t.Error("a derived key does not follow from the key and its purpose")
	}
	info, statErr := os.Stat(path)
	secret, readErr := os.ReadFile(path)
	stored, err := queries.InstanceKeyID(t.Context())
	check(t, errors.Join(statErr, readErr, err))
	if info.Mode().Perm() != 0o600 || strings.Contains(stored, strings.TrimSpace(string(secret))) {
		t.Errorf("the file has mode %s, and the database %q", info.Mode(), stored)
	}
	if err := vault.Generate(path); !errors.Is(err, fs.ErrExist) {
		t.Errorf("generating over a key gave %v", err)
	}
}

func TestMissingOrWrongKeyIsRefusedUntilReplaced(t *testing.T) {
	old, queries, oldPath := newKey(t)
	dir := t.TempDir()
	missing, wrong, garbled := filepath.Join(dir, "missing"), filepath.Join(dir, "wrong"), filepath.Join(dir, "garbled")
	check(t, errors.Join(vault.Generate(wrong), os.WriteFile(garbled, []byte("not a key"), 0o600)))
	refused := func(path, want string) {
		t.Helper()
		if _, err := vault.Open(t.Context(), queries, path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", path, err)
		}
	}
	refused(missing, "is missing")
	refused(missing, "is missing") // The first try made no key.
	refused(wrong, "vaglio key replace")
	refused(garbled, "not an instance key")

	for _, want := range []bool{true, false} {
		if changed, err := vault.Replace(t.Context(), queries, missing); err != nil || changed != want {
			t.Errorf("replacing gave %t, %v", changed, err)
		}
	}
	replacement, err := vault.Open(t.Context(), queries, missing)
	check(t, err)
	refused(oldPath, "not this database's")
	if _, err := decrypt(replacement, bytes.NewReader(encrypt(t, old, nil))); !fault.Is(err, fault.InputLost) || !strings.Contains(err.Error(), "replaced") {
		t.Errorf("decrypting under the new key gave %v", err)
	}
}

func TestFirstStartsAgreeOnOneKey(t *testing.T) {
	for files, want := range map[int]int32{1: 6, 6: 1} {
		queries, dir := db.New(pgtest.Pool(t)), t.TempDir()
		var started atomic.Int32
		var starts sync.WaitGroup
		for n := range 6 {
			starts.Go(func() {
				if _, err := vault.Open(t.Context(), queries, filepath.Join(dir, fmt.Sprint(n%files))); err == nil {
					started.Add(1)
				}
			})
		}
		starts.Wait()
		if started.Load() != want {
			t.Errorf("with %d key files, %d of 6 processes started", files, started.Load())
		}
	}
}

func TestDamageIsToldFromAFailedRead(t *testing.T) {
	key, _, _ := newKey(t)
	plain := bytes.Repeat([]byte("upload "), 30_000)
	ciphertext := encrypt(t, key, plain)
	if got, err := decrypt(key, bytes.NewReader(ciphertext)); err != nil || !bytes.Equal(got, plain) {
		t.Fatalf("got %d bytes back, %v", len(got), err)
	}
	outage := fmt.Errorf("the connection broke: %w", io.EOF)
	lastChunk := len(ciphertext) - len(plain)%(64<<10) - 16
	for _, at := range []int{0, 10, 100, 175, 1000, lastChunk, len(ciphertext) - 1} {
		flipped := bytes.Clone(ciphertext)
		flipped[at] ^= 1
		for _, damaged := range [][]byte{ciphertext[:at], flipped} {
			if _, err := decrypt(key, bytes.NewReader(damaged)); !fault.Is(err, fault.InputLost) {
				t.Errorf("damage at byte %d of %d gave %v", at, len(damaged), err)
			}
		}
		if _, err := decrypt(key, io.MultiReader(bytes.NewReader(ciphertext[:at]), iotest.ErrReader(outage))); !errors.Is(err, outage) {
			t.Errorf("an outage at byte %d gave %v", at, err)
		}
	}
}
