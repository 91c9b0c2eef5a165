package release

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// webhookURL is stored encrypted, so a test cannot change its port. Workers reach the receiver as their HTTP proxy instead.
const webhookURL = "http://receiver.test/hook"

// receiver keeps the webhook deliveries that it gets.
type receiver struct {
	proxyURL string

	mutex      sync.Mutex
	deliveries []delivery
}

type delivery struct {
	header http.Header
	body   []byte
}

func startReceiver(t *testing.T) *receiver {
	r := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil || request.URL.String() != webhookURL {
			http.NotFound(w, request)
			return
		}
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.deliveries = append(r.deliveries, delivery{request.Header, body})
	}))
	t.Cleanup(server.Close)
	r.proxyURL = server.URL
	return r
}

// signedWith returns the types of the events whose signature is right for that secret.
func (r *receiver) signedWith(t *testing.T, secret string) (types []string) {
	t.Helper()
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	check(t, err)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, d := range r.deliveries {
		mac := hmac.New(sha256.New, key)
		fmt.Fprintf(mac, "%s.%s.%s", d.header.Get("Webhook-Id"), d.header.Get("Webhook-Timestamp"), d.body)
		if d.header.Get("Webhook-Signature") == "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
			var event struct{ Type string }
			check(t, json.Unmarshal(d.body, &event))
			types = append(types, event.Type)
		}
	}
	return types
}
