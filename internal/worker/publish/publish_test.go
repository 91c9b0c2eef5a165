package publish_test

import (
	"bytes"
	"io"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/scanner"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/auth"
	"vaglio/internal/testkit/apptest"
)

func TestNothingIsVisibleBeforeTheCommitAndNoVerdictBeforeTheAcknowledgement(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{})
	g.StartWorker(nil)
	for call, want := range map[string]struct{ evidence, cleanup string }{"sbom": {absent, "none"}, "acknowledge": {whole, "pending"}} {
		reached, release := g.hold(call, 1)
		accepted := g.submit(apitype.Submission{})
		reached()
		now, err := g.Scans.Get(t.Context(), auth.Operator(), accepted.ID)
		check(t, err)
		if evidence := g.evidence(accepted.ID); evidence != want.evidence || now.Cleanup != want.cleanup || now.Final() || now.Gate.Outcome != "pending" {
			t.Errorf("at the call %s there are %s in %+v", call, evidence, now)
		}
		release()
		if ended := g.expectEnd(accepted.ID, "completed", "", whole); ended.Cleanup != "done" || ended.FindingsRevision != 1 || ended.Attempt != 1 {
			t.Errorf("the scan ended as %+v", ended)
		}
	}
	g.expectNothingLeft()
}

func TestCancelAtEveryCall(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{})
	queued := g.submit(apitype.Submission{})
	g.cancel(queued)
	g.StartWorker(nil)
	g.expectEnd(queued.ID, "cancelled", "", absent)
	for _, call := range []string{"pack", "start", "input", "advisories", "manifest", "page", "sbom", "acknowledge"} {
		reached, release := g.hold(call, 1)
		accepted := g.submit(apitype.Submission{})
		reached()
		g.cancel(accepted)
		if release(); call != "acknowledge" {
			g.expectEnd(accepted.ID, "cancelled", "", absent)
		} else if ended := g.expectEnd(accepted.ID, "cancelled", "", whole); ended.Cleanup != "done" {
			t.Errorf("the committed result's clean-up is %s", ended.Cleanup)
		}
		g.expectNothingLeft()
	}
}

func TestLeaseCheckInTheCommitSeesWhatTheWorkerHasNotHeard(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{})
	g.StartWorker(nil)
	for _, c := range []struct {
		change, status, evidence string
		code                     fault.Code
	}{
		{"status = 'cancelling', cancel_requested_at = now()", "cancelled", absent, ""},
		{"lease_expires_at = now(), max_attempts = 1", "failed", absent, fault.AttemptsExhausted},
	} {
		reached, release := g.hold("sbom", 1)
		accepted := g.submit(apitype.Submission{})
		reached()
		g.Exec("UPDATE jobs SET "+c.change+" WHERE id = $1", accepted.JobID) // Without a new revision nothing is announced.
		release()
		g.expectEnd(accepted.ID, c.status, c.code, c.evidence)
		g.expectNothingLeft()
	}
}

func TestExistingEvidenceIsNeverReplaced(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{})
	withFinding, withArtifact := g.submit(apitype.Submission{}), g.submit(apitype.Submission{})
	g.Exec("INSERT INTO findings VALUES ($1, $2, gen_random_uuid(), 0, 0, 0, 0, 0, false, 'low', 'code', 's', 'r', '', '', '', '{}')", finding.ID(withFinding.ID, 99), withFinding.ID)
	g.Exec("WITH blob AS (INSERT INTO blobs (linked) VALUES (true) RETURNING id) INSERT INTO artifacts SELECT $1, 'sbom', id, 0, '', '{}' FROM blob", withArtifact.ID)
	g.StartWorker(nil)
	for id, want := range map[int64]string{withFinding.ID: "1 findings, 1 transactions", withArtifact.ID: "1 artifacts, 1 transactions"} {
		if ended := g.Wait(id); ended.Status != "failed" || ended.Error.Code != fault.ScanEvidenceConflict || g.evidence(id) != want {
			t.Errorf("the scan ended %s with %v and %s", ended.Status, ended.Error, g.evidence(id))
		}
	}
	g.expectNothingLeft()
}

func TestFullSpoolSpendsNoAttemptAndTooLargeFailsAtOnce(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{Scanner: func(o *scanner.Options) { o.SpoolBytes = 16_000 }})
	reached, release := g.hold("acknowledge", 1)
	g.StartWorker(nil)
	held := g.submit(apitype.Submission{})
	reached()
	waiting := g.submit(apitype.Submission{})
	apptest.Eventually(t, "the job has waited more often than it has attempts", func() bool {
		g.Exec("UPDATE jobs SET available_at = now(), revision = revision + 1 WHERE status = 'queued' AND available_at > now()")
		row := g.Job(waiting.JobID)
		return row.Claim > 4 && row.ErrorCode == string(fault.SpoolFull) || row.FinishedAt != nil
	})
	large := g.Submit("shop", apitype.Submission{}, sampleReport(), bytes.ReplaceAll(sampleReport(), []byte("main.go"), []byte("other.go")))
	if ended := g.expectEnd(large.ID, "failed", fault.ResultTooLarge, absent); ended.Attempt != 1 {
		t.Errorf("a result that can never fit got %d attempts", ended.Attempt)
	}
	release()
	for _, id := range []int64{held.ID, waiting.ID} {
		if ended := g.expectEnd(id, "completed", "", whole); ended.Attempt != 1 {
			t.Errorf("scan %d took %d attempts", id, ended.Attempt)
		}
	}
	g.expectNothingLeft()
}

func TestCorruptedSBOMSendsNoByte(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{})
	g.StartWorker(nil)
	for _, damage := range []string{
		"UPDATE blob_chunks SET data = set_byte(data, 9, 0)", "UPDATE blob_chunks SET data = data || ' '",
		"UPDATE blob_chunks SET data = substr(data, 2)", "DELETE FROM blob_chunks", "UPDATE artifacts SET size = size + 1",
	} {
		id := g.expectEnd(g.submit(apitype.Submission{}).ID, "completed", "", whole).ID
		file, err := g.Scans.SBOM(t.Context(), auth.Operator(), id)
		check(t, err)
		content, err := io.ReadAll(file)
		if _ = file.Close(); err != nil || g.Count("SELECT count(*) FROM artifacts WHERE scan_id = $1 AND digest = $2", id, protocol.Digest(content)) != 1 {
			t.Fatalf("the sound SBOM is %q, %v", content, err)
		}
		g.Exec(damage+" WHERE blob_id = (SELECT blob_id FROM artifacts WHERE scan_id = $1)", id)
		if file, err := g.Scans.SBOM(t.Context(), auth.Operator(), id); file != nil || !fault.Is(err, fault.ArtifactMismatch) {
			t.Errorf("after %s the download gave %v", damage, err)
		}
	}
}
