package system

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"vaglio/internal/model/apitype"
	"vaglio/internal/testkit/pgtest"
	"vaglio/test/harness"
)

// keepDeciding decides on one finding again and again. Its revision says how far that has got.
func keepDeciding(t *testing.T, client harness.Client, f apitype.Finding) (revision *atomic.Int32, stop func()) {
	revision = new(atomic.Int32)
	ctx, cancel := context.WithCancel(t.Context())
	var reviewer errgroup.Group
	reviewer.Go(func() (err error) {
		for err == nil && ctx.Err() == nil {
			f, err = client.Decide(f, "accepted_risk", fmt.Sprint("revision ", f.Revision+1))
			revision.Store(f.Revision)
		}
		return err
	})
	harness.Eventually(func() bool { return revision.Load() > 1 })
	return revision, func() {
		cancel()
		check(t, reviewer.Wait())
	}
}

func TestBackupDuringPublicationAndReview(t *testing.T) {
	original := serve(t, "--slots", "2", "--lease", "3s")
	reviewed := completed(t, original.Client, submit(t, original.Client, project, 100).ID, 100)
	page, err := original.Findings(reviewed.ID, "")
	check(t, err)
	awaitHeld, release := holdPublications(t, ownURL(t, original))
	var inFlight []apitype.Scan
	for range 3 {
		inFlight = append(inFlight, submit(t, original.Client, project, 2000))
	}
	awaitHeld(2)

	revision, stopDeciding := keepDeciding(t, original.Client, page.Items[0])
	file, before := filepath.Join(t.TempDir(), "vaglio.backup"), revision.Load()
	_, err = original.Operate("backup", file)
	check(t, err)
	stopDeciding()
	if revision.Load() <= before+1 {
		t.Error("the backup held the reviewer up")
	}
	release()
	for _, accepted := range inFlight {
		completed(t, original.Client, accepted.ID, 2000)
	}
	key, err := os.ReadFile(filepath.Join(original.DataDir, "instance.key"))
	check(t, err)
	check(t, original.Close())

	for name, target := range map[string][]string{"a new data folder": nil, "another server": {"--database-url", pgtest.EmptyURL(t)}} {
		t.Run("restored to "+name, func(t *testing.T) {
			data := t.TempDir()
			target = append(target, "--data-dir", data)
			_, err := harness.Run(append([]string{"restore", file}, target...)...)
			check(t, err)
			serving := append([]string{"serve", "--listen", "127.0.0.1:0"}, target...)
			refused(t, serving, "instance.key is missing")
			check(t, os.WriteFile(filepath.Join(data, "instance.key"), key, 0o600))
			client := harness.Client{URL: address(t, start(t, serving...)), Token: original.Token}

			var f apitype.Finding
			check(t, client.Call(http.MethodGet, fmt.Sprint("/findings/", page.Items[0].ID), nil, &f))
			restored := completed(t, client, reviewed.ID, 100)
			if f.Revision < before || f.Decision.Reason != fmt.Sprint("revision ", f.Revision) || restored.FindingsRevision != int64(f.Revision) || restored.Summary.Counted != 99 {
				t.Errorf("revision %d was confirmed before the backup, which has %+v in %+v", before, f, restored)
			}
			for _, accepted := range inFlight {
				completed(t, client, accepted.ID, 2000)
				var lines bytes.Buffer
				check(t, client.Call(http.MethodGet, fmt.Sprintf("/scans/%d/export?format=jsonl", accepted.ID), nil, &lines))
				if n := bytes.Count(lines.Bytes(), []byte("\n")); n != 2000 {
					t.Errorf("scan %d exports %d findings", accepted.ID, n)
				}
			}
			completed(t, client, submit(t, client, project, 5).ID, 5)
		})
	}
}

func TestRestoreRefusesDamageAndData(t *testing.T) {
	url := pgtest.URL(t)
	server := serve(t, "--database-url", url)
	completed(t, server.Client, submit(t, server.Client, project, 100).ID, 100)
	file := filepath.Join(t.TempDir(), "vaglio.backup")
	_, err := server.Operate("backup", file)
	check(t, err)

	later := completed(t, server.Client, submit(t, server.Client, project, 7).ID, 7)
	refused(t, []string{"restore", file, "--database-url", url}, "restore_not_empty")
	completed(t, server.Client, later.ID, 7)

	whole, err := os.ReadFile(file)
	check(t, err)
	changed := bytes.Clone(whole)
	changed[len(changed)-1] ^= 1 // Of the checksum. Another byte might spell the same content.
	empty := pgtest.EmptyURL(t)
	for _, damaged := range [][]byte{changed, whole[:len(whole)-1], whole[:len(whole)/2]} {
		check(t, os.WriteFile(file, damaged, 0o600))
		refused(t, []string{"restore", file, "--database-url", empty}, "backup_damaged")
	}
	if n := number(t, connect(t, empty), "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"); n != 0 {
		t.Errorf("the refused restores left %d tables", n)
	}
}
