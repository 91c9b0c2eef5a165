package vault

import (
	"errors"
	"io"

	"filippo.io/age"

	"vaglio/internal/model/fault"
)

// Encrypt returns a writer whose Close completes the ciphertext.
func (k *Key) Encrypt(ciphertext io.Writer) (io.WriteCloser, error) {
	return age.Encrypt(ciphertext, k.identity.Recipient())
}

// Decrypt returns the plain text. Ciphertext that was cut, changed or made under another key
// gives input_lost, which no retry mends. An error in reading the ciphertext stays as it is.
func (k *Key) Decrypt(ciphertext io.Reader) (io.Reader, error) {
	var failed error
	explain := func(err error) error {
		switch {
		case err == nil || err == io.EOF: //nolint:errorlint // A wrapped EOF is a cut-off ciphertext.
			return err
		case failed != nil:
			return failed
		case errors.As(err, new(*age.NoIdentityMatchError)):
			return fault.InputLost.New("This was encrypted under an instance key that has since been replaced. Submit it again.")
		}
		return fault.InputLost.New("This is damaged in the database and cannot be decrypted. Submit it again.")
	}
	plain, err := age.Decrypt(watched{ciphertext, func(err error) error {
		if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection.
			failed = err
		}
		return err
	}}, k.identity)
	if err != nil {
		return nil, explain(err)
	}
	return watched{plain, explain}, nil
}

// watched passes each read's error through a function.
type watched struct {
	reader io.Reader
	see    func(error) error
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.reader.Read(p)
	return n, w.see(err)
}
