package vault

import (
	"bytes"
	"errors"
	"io"
)

// Seal encrypts a small secret, such as another service's key, for storage in a column.
// The result is an age file, which names its format and version in its first line.
func (k *Key) Seal(secret []byte) ([]byte, error) {
	var sealed bytes.Buffer
	plain, err := k.Encrypt(&sealed)
	if err != nil {
		return nil, err
	}
	_, err = plain.Write(secret)
	if err := errors.Join(err, plain.Close()); err != nil {
		return nil, err
	}
	return sealed.Bytes(), nil
}

// Unseal returns the secret that Seal was given. It fails if that was damaged or sealed under another key.
func (k *Key) Unseal(sealed []byte) ([]byte, error) {
	plain, err := k.Decrypt(bytes.NewReader(sealed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
}
