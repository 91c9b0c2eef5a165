package advisory

import (
	"testing"

	"vaglio/internal/testkit/storedjson"
)

func TestPayloadsOfTheReleaseOpen(t *testing.T) {
	storedjson.Opens[payload](t, `{"origin": "import", "scheduled": true, "exports": 2}`)
}
