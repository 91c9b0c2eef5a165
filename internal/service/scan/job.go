package scan

import "vaglio/internal/scanner/protocol"

// JobKind is the kind of the jobs that do a scan.
const JobKind = "scan"

// Payload is what a scan's job is asked to do. The job's subject is the scan.
type Payload struct {
	Options     protocol.Options `json:"options"`
	InputDigest string           `json:"input_digest,omitempty"`
	// Folder is scanned instead of an upload. It must lie Within that folder, and that in an allowed root.
	Folder string `json:"folder,omitempty"`
	Within string `json:"within,omitempty"`
	// NamedBranch says that the submitter's branch and commit stand, whatever the folder has checked out.
	NamedBranch bool `json:"named_branch,omitzero"`
	Reapply     bool `json:"reapply,omitzero"`
	// Rechecks is the scan whose SBOM is the input.
	Rechecks int64 `json:"rechecks,omitzero"`
}

// CleanupKind is the kind of the jobs that make a scanner drop a result after its scan has ended.
const CleanupKind = "cleanup"
