// Package osvtest writes OSV exports of invented advisories, for tests.
package osvtest

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Advisory is an invented OSV record. Only ID, Ecosystem and Package are required.
type Advisory struct {
	ID, Ecosystem, Package string
	// Introduced, Fixed and LastAffected make one range, which starts at "0" unless told
	// otherwise. It is left out when none is set and there are Events or Versions.
	Introduced, Fixed, LastAffected string
	// Events is a further range, as pairs: "introduced", "1.0", "fixed", "1.2".
	Events            []string
	Versions, Aliases []string
	Summary, Details  string
	// Vector is a CVSS vector, and Severity a database's word such as "MODERATE".
	Vector, Severity    string
	CWE                 []string
	Modified, Published time.Time
	Withdrawn           bool
	// Also lists further affected packages; only their package and versions count.
	Also []Advisory
}

// Vectors whose scores are 9.8, 7.5, 6.1 and 3.7.
const (
	Critical = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"
	High     = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:H"
	Medium   = "CVSS:3.1/AV:N/AC:L/PR:N/UI:R/S:C/C:L/I:L/A:N"
	Low      = "CVSS:3.1/AV:N/AC:H/PR:N/UI:N/S:U/C:L/I:N/A:N"
)

type object = map[string]any

// JSON returns the advisory as an OSV record.
func (a Advisory) JSON(t testing.TB) []byte {
	t.Helper()
	modified := cmp.Or(a.Modified, time.Date(2024, time.May, 1, 0, 0, 0, 0, time.UTC))
	affected := []object{a.affected()}
	for _, other := range a.Also {
		affected = append(affected, other.affected())
	}
	record := object{
		"id": a.ID, "modified": modified, "published": cmp.Or(a.Published, modified), "aliases": a.Aliases,
		"summary": a.Summary, "details": a.Details, "affected": affected,
		"database_specific": object{"severity": a.Severity, "cwe_ids": a.CWE},
	}
	if a.Vector != "" {
		kind := "CVSS_V2"
		if a.Vector[0] == 'C' {
			kind = "CVSS_V" + a.Vector[len("CVSS:"):][:1]
		}
		record["severity"] = []object{{"type": kind, "score": a.Vector}}
	}
	if a.Withdrawn {
		record["withdrawn"] = modified
	}
	data, err := json.Marshal(record)
	check(t, err)
	return data
}

func (a Advisory) affected() object {
	ranges := []object{}
	add := func(pairs ...string) {
		var events []object
		for ; len(pairs) > 0; pairs = pairs[2:] {
			if pairs[1] != "" {
				events = append(events, object{pairs[0]: pairs[1]})
			}
		}
		ranges = append(ranges, object{"type": "ECOSYSTEM", "events": events})
	}
	if a.Introduced+a.Fixed+a.LastAffected != "" || len(a.Events)+len(a.Versions) == 0 {
		add("introduced", cmp.Or(a.Introduced, "0"), "fixed", a.Fixed, "last_affected", a.LastAffected)
	}
	if len(a.Events) > 0 {
		add(a.Events...)
	}
	return object{"package": object{"ecosystem": a.Ecosystem, "name": a.Package}, "ranges": ranges, "versions": a.Versions}
}

// Entry is one file of a zip.
type Entry struct {
	Name    string
	Content []byte
}

// RawZip returns a zip of any entries.
func RawZip(t testing.TB, entries ...Entry) []byte {
	t.Helper()
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, entry := range entries {
		w, err := archive.Create(entry.Name)
		check(t, err)
		_, err = w.Write(entry.Content)
		check(t, err)
	}
	check(t, archive.Close())
	return data.Bytes()
}

// Zip returns an export of the advisories.
func Zip(t testing.TB, advisories ...Advisory) []byte {
	t.Helper()
	entries := make([]Entry, len(advisories))
	for i, a := range advisories {
		entries[i] = Entry{a.ID + ".json", a.JSON(t)}
	}
	return RawZip(t, entries...)
}

// File writes one export of the advisories to a temporary folder, and returns its path.
func File(t testing.TB, advisories ...Advisory) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "all.zip")
	check(t, os.WriteFile(path, Zip(t, advisories...), 0o600))
	return path
}

// Folder writes <Ecosystem>/all.zip for each ecosystem of the advisories, as OSV serves them,
// and returns the temporary folder that holds them.
func Folder(t testing.TB, advisories ...Advisory) string {
	t.Helper()
	dir, exports := t.TempDir(), map[string][]Advisory{}
	for _, a := range advisories {
		exports[a.Ecosystem] = append(exports[a.Ecosystem], a)
	}
	for ecosystem, export := range exports {
		check(t, os.Mkdir(filepath.Join(dir, ecosystem), 0o700))
		check(t, os.WriteFile(filepath.Join(dir, ecosystem, "all.zip"), Zip(t, export...), 0o600))
	}
	return dir
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
