package webhook

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/fault"
	"vaglio/internal/store/vault"
)

const (
	maxURLLength = 2000
	keyBytes     = 32
)

// destination is a webhook's URL and signing key. Both are secret: anyone who knows a chat service's URL can post to
// it.
type destination struct {
	URL string `json:"url"`
	Key []byte `json:"key"`
}

func newDestination(address string) (destination, error) {
	address = strings.TrimSpace(address)
	parsed, err := url.Parse(address)
	if err != nil || len(address) > maxURLLength || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return destination{}, fault.InvalidRequest.New("A webhook's URL starts with https:// or http://, names a host, and has at most %d bytes.", maxURLLength)
	}
	d := destination{URL: parsed.String(), Key: make([]byte, keyBytes)}
	_, err = rand.Read(d.Key)
	return d, err
}

// secret and sign follow the Standard Webhooks specification, so that receivers can use its libraries.
func (d destination) secret() string { return "whsec_" + base64.StdEncoding.EncodeToString(d.Key) }

func (d destination) sign(id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, d.Key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func (d destination) seal(key *vault.Key) ([]byte, error) {
	plain, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	return key.Seal(plain)
}

func unseal(key *vault.Key, sealed []byte) (d destination, err error) {
	plain, err := key.Unseal(sealed)
	if err != nil || json.Unmarshal(plain, &d) != nil {
		return d, fault.WebhookLost.New("The webhook was set under an instance key that has since been replaced. Set it again.")
	}
	return d, nil
}
