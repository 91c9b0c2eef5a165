// Package vault holds the instance key: the one secret that is not in the database.
package vault

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"
	"github.com/jackc/pgx/v5"

	"vaglio/internal/store/db"
)

const remedy = "Put the right key there or name it with --key-file. If it is lost, run `vaglio key replace`"

// Key encrypts uploads and is the root of every project's fingerprint key.
type Key struct {
	identity *age.X25519Identity
	id       string
}

// Open reads the key at path and checks that it is the one that the database was set up with.
// A new database adopts that key, which is generated first if the file is missing.
func Open(ctx context.Context, queries *db.Queries, path string) (*Key, error) {
	expected, err := queries.InstanceKeyID(ctx)
	fresh := errors.Is(err, pgx.ErrNoRows)
	if err != nil && !fresh {
		return nil, err
	}
	if fresh {
		if err := Generate(path); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	key, err := read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("this database has an instance key, and %s is missing. %s", path, remedy)
	} else if err != nil {
		return nil, err
	}
	if fresh {
		if expected, err = queries.InstanceAdopt(ctx, key.id); err != nil {
			return nil, err
		}
	}
	if key.id != expected {
		return nil, fmt.Errorf("%s is not this database's instance key. %s", path, remedy)
	}
	return key, nil
}

// Replace makes the database use the key at path, which is generated if the file is missing. It reports whether the key changed.
func Replace(ctx context.Context, queries *db.Queries, path string) (bool, error) {
	if err := Generate(path); err != nil && !errors.Is(err, fs.ErrExist) {
		return false, err
	}
	key, err := read(path)
	if err != nil {
		return false, err
	}
	former, err := queries.InstanceKeyID(ctx)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return false, err
	}
	return former != key.id, queries.InstanceReplace(ctx, key.id)
}

// Generate writes a new key to path, whole and durably, or fails with fs.ErrExist.
func Generate(path string) error {
	if _, err := os.Stat(path); err == nil {
		return fmt.Errorf("%s: %w", path, fs.ErrExist)
	}
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	file, err := os.CreateTemp(folder.Name(), ".key-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(identity.String() + "\n")
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link never replaces a key that another process has just made.
	if err := os.Link(file.Name(), path); err != nil {
		return err
	}
	return folder.Sync()
}

func read(path string) (*Key, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	identity, err := age.ParseX25519Identity(strings.TrimSpace(string(text)))
	if err != nil {
		return nil, fmt.Errorf("%s is not an instance key; `vaglio key generate` makes one", path)
	}
	return &Key{identity, identity.Recipient().String()}, nil
}

// Derive returns a separate key for one purpose. It does not reveal the instance key.
func (k *Key) Derive(purpose string) []byte {
	mac := hmac.New(sha256.New, []byte(k.identity.String()))
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}
