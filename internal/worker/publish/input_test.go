package publish_test

import (
	"crypto/rand"
	"path/filepath"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/vault"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/worker/publish"
)

func TestRepeatedSubmissionIsOneScanWithOneInput(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{})
	content, keyed := noise(3<<20), apitype.Submission{Key: "k"} // Some chunks are stored before acceptance.
	first := g.Submit("shop", keyed, content)
	_, otherInput := g.TrySubmit(auth.Operator(), "shop", keyed, content[1:])
	_, otherBranch := g.TrySubmit(auth.Operator(), "shop", apitype.Submission{Key: "k", Branch: "b"}, content)
	if again := g.Submit("shop", keyed, content); again.ID != first.ID || !fault.Is(otherInput, fault.IdempotencyConflict) || !fault.Is(otherBranch, fault.IdempotencyConflict) {
		t.Errorf("a repeat gave scan %d, another input %v and another branch %v", again.ID, otherInput, otherBranch)
	}
	g.Exec("ALTER TABLE scans ADD CHECK (false) NOT VALID") // Acceptance now fails at its last statement.
	if _, err := g.TrySubmit(auth.Operator(), "shop", apitype.Submission{}, content); err == nil || g.Count("SELECT count(*) FROM jobs WHERE kind = 'scan'") != 1 {
		t.Errorf("a failed acceptance gave %v, or left a job", err)
	}
	if inputs := g.Count("SELECT count(*) FROM blobs WHERE id NOT IN (SELECT blob_id FROM advisory_packs)"); inputs != 1 {
		t.Errorf("there are %d inputs", inputs)
	}
}

// noise is text that compression leaves readable.
func noise(size int) []byte {
	var text []byte
	for len(text) < size {
		text = append(text, rand.Text()...)
	}
	return text
}

func TestInputIsStoredOnlyEncryptedAndDeletedHoweverItsJobEnds(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{})
	content := noise(2 << 20)
	unreadable, damaged, incomplete := g.Submit("shop", apitype.Submission{}, content), g.submit(apitype.Submission{}), g.Submit("shop", apitype.Submission{}, content)
	for at := 0; at < len(content)-20; at += 200_000 {
		if g.Count("SELECT count(*) FROM blob_chunks WHERE position($1 IN data) > 0", content[at:at+20]) > 0 {
			t.Fatalf("the upload's bytes at %d are in the database", at)
		}
	}
	g.Exec("UPDATE blob_chunks SET data = set_byte(data, 300, get_byte(data, 300) # 1) WHERE blob_id = $1", g.Job(damaged.JobID).BlobID)
	g.Exec("DELETE FROM blob_chunks WHERE blob_id = $1 AND position = 0", g.Job(incomplete.JobID).BlobID)
	stop := g.StartWorker(nil)
	g.expectEnd(unreadable.ID, "failed", fault.ReportUnknown, absent)
	g.expectEnd(damaged.ID, "failed", fault.InputLost, absent)
	g.expectEnd(incomplete.ID, "failed", fault.InputLost, absent)
	stop()

	pending, path := g.submit(apitype.Submission{}), filepath.Join(t.TempDir(), "key")
	_, err := vault.Replace(t.Context(), g.Queries, path)
	check(t, err)
	replacement, err := vault.Open(t.Context(), g.Queries, path)
	check(t, err)
	g.StartWorker(func(_ *job.Worker, p *publish.Publisher) { p.Key = replacement })
	g.expectEnd(pending.ID, "failed", fault.InputLost, absent)
	g.expectNothingLeft()
}

func TestScannerGetsEachProjectsOwnFingerprintKey(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{})
	g.Project("blog")
	g.StartWorker(nil)
	for _, project := range []string{"shop", "shop", "blog"} {
		g.Scan(project, "", apptest.Finding{})
	}
	if distinct := g.Count("SELECT count(DISTINCT fingerprint) FROM findings"); distinct != 2 {
		t.Errorf("one finding in two projects has %d fingerprints", distinct)
	}
}
