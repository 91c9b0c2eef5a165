package protocol

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/scanstatus"
)

// SchemaVersion is the version of manifests, pages and the encoding of their records.
const SchemaVersion = 1

// Manifest attests a sealed result.
type Manifest struct {
	Schema        int    `json:"schema"`
	Run           string `json:"run"`
	RequestDigest string `json:"request_digest"`
	// Status is completed or partial.
	Status   scanstatus.Status  `json:"status"`
	Coverage []finding.Coverage `json:"coverage"`
	// The stream holds the rules and then the findings.
	Rules        int        `json:"rules"`
	Findings     int        `json:"findings"`
	Pages        int        `json:"pages"`
	Bytes        int64      `json:"bytes"`
	StreamDigest string     `json:"stream_digest"`
	Summary      Summary    `json:"summary"`
	Artifacts    []Artifact `json:"artifacts"`
	// Digest covers all of the above, and is the result's identity.
	Digest string `json:"digest"`
}

// StatusOf is the status that the coverage earns.
func StatusOf(coverage []finding.Coverage) scanstatus.Status {
	if finding.Complete(coverage) {
		return scanstatus.Completed
	}
	return scanstatus.Partial
}

// Sum is what the manifest's Digest must be.
func (m Manifest) Sum() string {
	m.Digest = ""
	return DigestOf(m)
}

// Summary counts a result. Values that no finding has are left out.
type Summary struct {
	Severities map[finding.Severity]int `json:"severities"`
	Categories map[finding.Category]int `json:"categories"`
	Scanners   map[string]int           `json:"scanners"`
	Components int                      `json:"components"`
}

// NewSummary returns the summary of nothing.
func NewSummary() Summary {
	return Summary{Severities: map[finding.Severity]int{}, Categories: map[finding.Category]int{}, Scanners: map[string]int{}}
}

// SBOM is the only kind of artifact.
const SBOM = "sbom"

// Artifact attests one file of a result.
type Artifact struct {
	Kind       string     `json:"kind"`
	Size       int64      `json:"size"`
	Digest     string     `json:"digest"`
	Provenance Provenance `json:"provenance"`
	// Checked has the places, in the SBOM's order, of the components that were compared with current advisory data.
	Checked Bits `json:"checked,omitempty"`
	// Matches is a digest of the advisories that the components matched, by which new data is known to change nothing.
	Matches string `json:"matches,omitempty"`
}

// Provenance ties an artifact to the raw files that it was sanitised from: Syft's, or uploaded ones.
type Provenance struct {
	RawDigest   string `json:"raw_digest"`
	SyftVersion string `json:"syft_version,omitempty"`
	Uploaded    bool   `json:"uploaded,omitzero"`
}

// Offer is the answer to a request for the manifest.
type Offer struct {
	Manifest Manifest `json:"manifest"`
	// Cursor leads to the first page. It is empty when there is none.
	Cursor string `json:"cursor"`
	// ExpiresAt is when the spool drops the result, acknowledged or not.
	ExpiresAt time.Time `json:"expires_at"`
}

// PageHeader is the HTTP header that carries a Page as JSON. The records are the body.
const PageHeader = "Vaglio-Page"

// Page describes some records of the stream, all rules or all findings.
type Page struct {
	Identity Identity `json:"identity"`
	Cursor   string   `json:"cursor"`
	// Next is empty on the last page.
	Next string `json:"next"`
	// First is the place of the first record in the stream.
	First  int    `json:"first"`
	Count  int    `json:"count"`
	Bytes  int    `json:"bytes"`
	Digest string `json:"digest"`
}

// Stream digests a whole stream by way of its pages' digests, so that no byte is hashed twice.
type Stream struct{ hash hash.Hash }

// NewStream returns the digest of no pages.
func NewStream() Stream { return Stream{sha256.New()} }

// Add takes the next page's digest.
func (s Stream) Add(pageDigest string) { s.hash.Write([]byte(pageDigest)) }

// Digest is the stream's digest so far.
func (s Stream) Digest() string { return hex.EncodeToString(s.hash.Sum(nil)) }
