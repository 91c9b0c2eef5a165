package osv

import (
	"testing"

	"vaglio/internal/testkit/storedjson"
)

// Packs of the first format stay in databases until their next update, which an offline server may never have.
func TestRecordsInPacksOfTheReleaseOpen(t *testing.T) {
	storedjson.Opens[root](t, `{"ecosystem": "npm", "buckets": [20]}`)
	storedjson.Opens[advisory](t, `{"id": "TEST-1", "published": "2026-01-01T00:00:00Z", "aliases": ["CVE-2099-1"], "summary": "s", "details": "d", "cwe": [79],
		"affected": [{"name": "fern", "rating": {"severity": "high", "score": 7.5}, "versions": ["1"],
			"ranges": [[{"introduced": "0"}, {"fixed": "2"}, {"last_affected": "3"}, {"limit": "4"}]]}]}`)
}
