package publish

import (
	"testing"

	"vaglio/internal/testkit/storedjson"
)

// A job that was interrupted before an upgrade resumes from its checkpoint. That is also the payload of a clean-up job.
func TestCheckpointsOfTheReleaseOpen(t *testing.T) {
	storedjson.Opens[checkpoint](t, `{"scanner": "unix://host/socket", "identity": {"run": "r", "request_digest": "q", "result_digest": "d"},
		"artifacts_digest": "a", "provenance": {"raw_digest": "d", "syft_version": "1", "uploaded": true}, "status": "partial",
		"expires_at": "2027-01-01T00:00:00Z", "scanner_persisted": true, "persisted_by_claim": 2}`)
}
