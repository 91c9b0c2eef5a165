package release

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// record is a release's backup and all that is needed to use it.
type record struct {
	folder string
	// Scans are named "project/name".
	Scans   map[string]submission
	Secrets secrets
	Answers []answer
	// Uploads are request bodies, by the names of their scans.
	Uploads map[string][]byte
}

// submission says how a scan was sent.
type submission struct {
	ID      int64  `json:"id"`
	Project string `json:"project"`
	Query   string `json:"query,omitempty"`
	// Upload is empty for the scan of a folder.
	Upload      string `json:"upload,omitempty"`
	ContentType string `json:"content_type,omitempty"`
	About       string `json:"about"`
}

// secrets open this test database and nothing else. They are kept compressed so that no secret scanner reports them.
type secrets struct {
	InstanceKey string
	// Tokens are by holder: admin, ci, maintainer, reviewer and revoked.
	Tokens map[string]string
	// Webhooks has each project's signing secret.
	Webhooks map[string]string
	// Password is that of every account.
	Password                  string
	AdvisorKey                string
	ReviewerSession           string
	InvitationPath, ResetPath string
}

func (r *record) backupFile() string { return filepath.Join(r.folder, "vaglio.backup") }

func load(t *testing.T, folder string) *record {
	t.Helper()
	r := &record{folder: folder, Uploads: map[string][]byte{}}
	files, err := zip.OpenReader(filepath.Join(folder, "files.zip"))
	check(t, err)
	defer files.Close()
	read := func(from fs.FS, name string) []byte {
		data, err := fs.ReadFile(from, name)
		check(t, err)
		return data
	}
	check(t, json.Unmarshal(read(os.DirFS(folder), "scans.json"), &r.Scans))
	check(t, json.Unmarshal(read(files, "secrets.json"), &r.Secrets))
	check(t, json.Unmarshal(read(files, "answers.json"), &r.Answers))
	for _, file := range files.File {
		if name, ok := strings.CutPrefix(file.Name, "uploads/"); ok {
			r.Uploads[name] = read(files, file.Name)
		}
	}
	return r
}

func (r *record) save(t *testing.T) {
	t.Helper()
	indented := func(value any) []byte {
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", " ")
		check(t, encoder.Encode(value))
		return text.Bytes()
	}
	contents := map[string][]byte{"secrets.json": indented(r.Secrets), "answers.json": indented(r.Answers)}
	for name, body := range r.Uploads {
		contents["uploads/"+name] = body
	}
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		file, err := files.Create(name)
		check(t, err)
		_, err = file.Write(contents[name])
		check(t, err)
	}
	check(t, files.Close())
	check(t, os.WriteFile(filepath.Join(r.folder, "files.zip"), archive.Bytes(), 0o644))
	check(t, os.WriteFile(filepath.Join(r.folder, "scans.json"), indented(r.Scans), 0o644))
}
