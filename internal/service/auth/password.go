package auth

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"vaglio/internal/model/fault"
)

// MinPassword is the least number of characters in a password.
const MinPassword = 12

const (
	// concurrentHashes limits the memory that sign-ins can use: each hash takes 19 MiB.
	concurrentHashes = 4
	saltSize         = 16
	keySize          = 32
	costFormat       = "m=%d,t=%d,p=%d"
	phcPrefix        = "$argon2id$v=19$"
)

var errStoredHash = errors.New("a stored password hash is not an argon2id PHC string")

// passwordHash is a parsed Argon2id hash. It is stored as a string in the PHC format.
type passwordHash struct {
	memoryKiB, passes uint32
	lanes             uint8
	salt, key         []byte
}

// emptyHash has the current cost settings, a new salt and a key of zeros, which no password gives.
func emptyHash() passwordHash {
	salt := make([]byte, saltSize)
	rand.Read(salt)
	return passwordHash{memoryKiB: 19 << 10, passes: 2, lanes: 1, salt: salt, key: make([]byte, keySize)}
}

func (h passwordHash) String() string {
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf(phcPrefix+costFormat+"$%s$%s", h.memoryKiB, h.passes, h.lanes, encode(h.salt), encode(h.key))
}

func parseHash(text string) (h passwordHash, err error) {
	rest, ok := strings.CutPrefix(text, phcPrefix)
	fields := strings.Split(rest, "$")
	if !ok || len(fields) != 3 {
		return h, errStoredHash
	}
	var saltErr, keyErr error
	_, err = fmt.Sscanf(fields[0], costFormat, &h.memoryKiB, &h.passes, &h.lanes)
	h.salt, saltErr = base64.RawStdEncoding.DecodeString(fields[1])
	h.key, keyErr = base64.RawStdEncoding.DecodeString(fields[2])
	if errors.Join(err, saltErr, keyErr) != nil || h.passes == 0 || h.lanes == 0 || len(h.key) != keySize {
		return h, errStoredHash
	}
	return h, nil
}

// hasher is a semaphore that limits how many hashes are computed at once.
type hasher chan struct{}

func newHasher() hasher { return make(hasher, concurrentHashes) }

func (slots hasher) derive(ctx context.Context, password string, h passwordHash) ([]byte, error) {
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// Keyboards differ in how they compose an accented letter.
	return argon2.IDKey([]byte(norm.NFKC.String(password)), h.salt, h.passes, h.memoryKiB, h.lanes, keySize), nil
}

// hash checks a new password and returns its PHC string.
func (slots hasher) hash(ctx context.Context, password string) (string, error) {
	if err := checkText("password", password); err != nil {
		return "", err
	}
	if utf8.RuneCountInString(password) < MinPassword {
		return "", fault.InvalidRequest.New("A password needs at least %d characters.", MinPassword)
	}
	h := emptyHash()
	var err error
	if h.key, err = slots.derive(ctx, password, h); err != nil {
		return "", err
	}
	return h.String(), nil
}

// matches computes a hash even if none is stored, so that the response time does not reveal which accounts exist.
func (slots hasher) matches(ctx context.Context, password string, stored *string) (matches bool, err error) {
	if len(password) > maxText*utf8.UTFMax {
		return false, nil
	}
	h := emptyHash()
	if stored != nil {
		if h, err = parseHash(*stored); err != nil {
			return false, err
		}
	}
	key, err := slots.derive(ctx, password, h)
	return subtle.ConstantTimeCompare(key, h.key) == 1 && stored != nil, err
}
