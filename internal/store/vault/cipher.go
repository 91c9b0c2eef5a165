package vault

import (
	"errors"
	"io"

	"filippo.io/age"

	"vaglio/internal/model/fault"
)

// Encrypt returns a writer for the plain text. The ciphertext is complete only after Close.
func (k *Key) Encrypt(ciphertext io.Writer) (io.WriteCloser, error) {
	return age.Encrypt(ciphertext, k.identity.Recipient())
}

// Decrypt returns a reader of the plain text. If the ciphertext is cut off, changed or made under another key,
// the error is input_lost, which is never retried. An error from the ciphertext's own reader is passed on unchanged.
func (k *Key) Decrypt(ciphertext io.Reader) (io.Reader, error) {
	var readErr error
	toFault := func(err error) error {
		switch {
		case err == nil || err == io.EOF: //nolint:errorlint // A wrapped EOF is a cut-off ciphertext.
			return err
		case readErr != nil:
			return readErr
		case errors.As(err, new(*age.NoIdentityMatchError)):
			return fault.InputLost.New("This was encrypted under an instance key that has since been replaced. Submit it again.")
		}
		return fault.InputLost.New("This is damaged in the database and cannot be decrypted. Submit it again.")
	}
	plain, err := age.Decrypt(errorMapper{ciphertext, func(err error) error {
		if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection.
			readErr = err
		}
		return err
	}}, k.identity)
	if err != nil {
		return nil, toFault(err)
	}
	return errorMapper{plain, toFault}, nil
}

// errorMapper is a reader that passes each read's error through a function.
type errorMapper struct {
	reader   io.Reader
	mapError func(error) error
}

func (w errorMapper) Read(p []byte) (int, error) {
	n, err := w.reader.Read(p)
	return n, w.mapError(err)
}
