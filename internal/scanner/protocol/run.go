// Package protocol is what a worker and a scanner say to each other over HTTP, and the worker's client.
//
//	PUT  /v1/runs/{run}             start a Request, once
//	PUT  /v1/runs/{run}/input       send its files
//	GET  /v1/runs/{run}?after=N     its Status, once that has changed
//	PUT  /v1/runs/{run}/advisories  name the Generation that it asked for
//	PUT  /v1/packs/{digest}         send advisory data that the scanner lacks
//	GET  /v1/runs/{run}/manifest    the sealed result's Manifest and first cursor
//	GET  /v1/runs/{run}/page        the Page at a cursor
//	GET  /v1/runs/{run}/sbom        the artifact
//	POST /v1/runs/{run}/acknowledge drop a result that was committed
//	POST /v1/runs/{run}/discard     stop a run, or drop a result that will not be
//	GET  /v1/health                 engines and spool
package protocol

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine"
)

// Limits bound one run and its result.
type Limits struct {
	UploadBytes  int64 `json:"upload_bytes"`
	Findings     int   `json:"findings"`
	Files        int   `json:"files"`
	FindingBytes int   `json:"finding_bytes"`
	PageBytes    int   `json:"page_bytes"`
	SBOMBytes    int64 `json:"sbom_bytes"`
	EngineMillis int64 `json:"engine_ms"`
	EngineBytes  int64 `json:"engine_bytes"`
}

// DefaultLimits returns the limits that apply unless the operator sets others.
func DefaultLimits() Limits {
	return Limits{
		UploadBytes: 2 << 30, Findings: 1_000_000, Files: 500_000, FindingBytes: 32 << 10, PageBytes: 4 << 20, SBOMBytes: 128 << 20,
		EngineMillis: (15 * time.Minute).Milliseconds(), EngineBytes: 4 << 30,
	}
}

// SourceFormat is the format of an archive of source code. Every other one is a report's.
const SourceFormat = "source"

// RecheckFormat is the format of an input with two files: a RecheckBasis as JSON, and then a published SBOM to match again.
const RecheckFormat = "recheck"

// RecheckBasis is what a recheck takes over from the scan that published the SBOM.
type RecheckBasis struct {
	Scan       int64            `json:"scan"`
	Coverage   finding.Coverage `json:"coverage"`
	Provenance Provenance       `json:"provenance"`
	// Complete says that the scan covered its dependencies wholly.
	Complete bool `json:"complete"`
	// RedactedFindings says that some of its findings are on packages whose names the SBOM no longer has.
	RedactedFindings bool `json:"redacted_findings"`
}

// Options are what the submitter and the project say about reading the input.
type Options struct {
	Format     string   `json:"format,omitempty"`
	AllowEmpty bool     `json:"allow_empty,omitzero"`
	Root       string   `json:"root,omitempty"`
	Engines    []string `json:"engines,omitempty"`
	Exclusions []string `json:"exclusions,omitempty"`
	// FileFormats has, if any file has a format of its own, one entry for each file in order. An empty one means Format.
	FileFormats []string `json:"file_formats,omitempty"`
	// AcceptedGaps holds the finding.GapKey of each gap that the project had accepted when the scan was submitted.
	AcceptedGaps []string `json:"accepted_gaps,omitempty"`
}

// Request is everything that decides a run's result, but for the advisory data.
type Request struct {
	Options        Options `json:"options"`
	InputDigest    string  `json:"input_digest"`
	FingerprintKey []byte  `json:"fingerprint_key"`
	Limits         Limits  `json:"limits"`
}

// Identity names one run and, once it is sealed, its result.
type Identity struct {
	Run     string `json:"run"`
	Request string `json:"request_digest"`
	Result  string `json:"result_digest,omitempty"`
}

// State is how far a run has got.
type State string

// The states of a run.
const (
	AwaitingInput      State = "awaiting_input"
	Receiving          State = "receiving"
	Working            State = "working"
	AwaitingAdvisories State = "awaiting_advisories"
	Sealed             State = "sealed"
	Failed             State = "failed"
	Acknowledged       State = "acknowledged"
)

// Status describes a run. Its version grows with every change.
type Status struct {
	Identity Identity         `json:"identity"`
	Version  int              `json:"version"`
	State    State            `json:"state"`
	Stage    string           `json:"stage"`
	Progress apitype.Progress `json:"progress"`
	// Ecosystems are those that the run wants advisories for.
	Ecosystems []string     `json:"ecosystems,omitempty"`
	Error      *fault.Error `json:"error,omitempty"`
}

// Generation names the advisory data for a run. Its id is 0 when there is none.
type Generation struct {
	ID    int64  `json:"id"`
	Packs []Pack `json:"packs"`
}

// Pack is one ecosystem's advisories.
type Pack struct {
	Ecosystem string    `json:"ecosystem"`
	Digest    string    `json:"digest"`
	FetchedAt time.Time `json:"fetched_at"`
}

// Health is what a scanner says of itself.
type Health struct {
	Known         []string        `json:"known"`
	Installed     []string        `json:"installed"`
	Engines       []engine.Status `json:"engines,omitempty"`
	SpoolBytes    int64           `json:"spool_bytes"`
	SpoolCapacity int64           `json:"spool_capacity"`
}

// Digest is the SHA-256 of the bytes, in hexadecimal.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// DigestOf is the Digest of a value's canonical JSON.
func DigestOf(value any) string {
	encoded, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return "unencodable: " + err.Error() // This equals no digest.
	}
	return Digest(encoded)
}
