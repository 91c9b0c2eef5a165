package finding

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
)

// Fingerprint recognises a finding across a project's scans. Its first bytes are a keyed
// digest that twins share; the last three number the twins by position, from zero.
type Fingerprint [16]byte

const digestBytes = 13

func (f Fingerprint) String() string { return hex.EncodeToString(f[:]) }

// Compare orders fingerprints by their bytes, which keeps twins together.
func (f Fingerprint) Compare(other Fingerprint) int { return bytes.Compare(f[:], other[:]) }

// Twin returns the fingerprint of the nth finding with this identity.
func (f Fingerprint) Twin(n int) Fingerprint {
	f[digestBytes], f[digestBytes+1], f[digestBytes+2] = byte(n>>16), byte(n>>8), byte(n)
	return f
}

// TwinNumber is the inverse of Twin.
func (f Fingerprint) TwinNumber() int {
	return int(f[digestBytes])<<16 | int(f[digestBytes+1])<<8 | int(f[digestBytes+2])
}

// Fingerprinter digests drafts under one project's key. It is not safe for concurrent use.
type Fingerprinter struct {
	mac    hash.Hash
	run    string
	buffer []byte
}

// NewFingerprinter returns a Fingerprinter for one run. The run's id goes into the fingerprints
// of masked secrets, so that they match nothing in another scan.
func NewFingerprinter(key []byte, run string) *Fingerprinter {
	return &Fingerprinter{mac: hmac.New(sha256.New, key), run: run}
}

const lineHashBytes = 8

// LineHash returns the published form of a tool's own hash of some code.
func (p *Fingerprinter) LineHash(toolHash string) string {
	p.mac.Reset()
	p.mac.Write([]byte("line hash " + toolHash))
	return hex.EncodeToString(p.mac.Sum(nil)[:lineHashBytes])
}

// Of returns the fingerprint of the draft, or of the first of its twins.
func (p *Fingerprinter) Of(draft *Draft) Fingerprint {
	b := p.buffer[:0]
	salt := ""
	if draft.Unrecognisable {
		salt = p.run
	}
	for _, part := range [...]string{draft.Scanner, draft.Rule, draft.Path, salt} {
		b = appendText(b, part)
	}
	identity := len(b)
	for _, content := range [...]string{draft.Content, draft.Snippet, draft.Message} {
		if b = appendNormalised(b, content); len(b) > identity {
			break
		}
	}
	p.mac.Reset()
	p.mac.Write(b)
	p.buffer = p.mac.Sum(b[:0])
	return Fingerprint(p.buffer[:len(Fingerprint{})]).Twin(0)
}

// appendNormalised folds each run of white space into one space and drops it at both ends,
// so that indentation and line endings do not count.
func appendNormalised(b []byte, text string) []byte {
	start, afterSpace := len(b), false
	for i := range len(text) {
		switch c := text[i]; {
		case c == ' ' || c >= '\t' && c <= '\r':
			afterSpace = len(b) > start
		case afterSpace:
			b, afterSpace = append(b, ' ', c), false
		default:
			b = append(b, c)
		}
	}
	return b
}
