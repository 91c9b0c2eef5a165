package fault

// Requests.
var (
	Internal        = declare("internal", KindInternal)
	InvalidRequest  = declare("invalid_request", KindInvalid)
	Unauthenticated = declare("unauthenticated", KindUnauthenticated)
	Forbidden       = declare("forbidden", KindForbidden)
	NotFound        = declare("not_found", KindNotFound)
	AlreadyExists   = declare("already_exists", KindConflict)
	Throttled       = declare("throttled", KindThrottled)
	Unavailable     = declare("unavailable", KindUnavailable)
)

// Inputs. Each limit has its own code, and the detail names the setting.
var (
	UploadIncomplete = declare("upload_incomplete", KindInvalid)
	UploadTooLarge   = declare("upload_too_large", KindTooLarge)
	TooManyFindings  = declare("too_many_findings", KindTooLarge)
	TooManyFiles     = declare("too_many_files", KindTooLarge)
	SBOMTooLarge     = declare("sbom_too_large", KindTooLarge)
	ReportEmpty      = declare("report_empty", KindInvalid)
	ReportUnknown    = declare("report_unknown", KindInvalid)
	ReportInvalid    = declare("report_invalid", KindInvalid)
	SBOMInvalid      = declare("sbom_invalid", KindInvalid)
	ArchiveInvalid   = declare("archive_invalid", KindInvalid)
	ArchiveUnsafe    = declare("archive_unsafe", KindInvalid)
	FolderNotAllowed = declare("folder_not_allowed", KindInvalid)
	FolderUnreadable = declare("folder_unreadable", KindInvalid)
	AdvisoryInvalid  = declare("advisory_invalid", KindInvalid)
)

// Jobs.
var (
	IdempotencyConflict = declare("idempotency_conflict", KindConflict)
	CancelRefused       = declare("cancel_refused", KindConflict)
	Cancelled           = declare("cancelled", KindConflict)
	AttemptsExhausted   = declare("attempts_exhausted", KindInternal)
	DeadlineExceeded    = declare("deadline_exceeded", KindInternal)
	WaitExceeded        = declare("wait_exceeded", KindInternal)
	PayloadTooLarge     = declare("payload_too_large", KindTooLarge)
	InputLost           = declare("input_lost", KindInternal)
)

// The scanner's protocol.
var (
	RunNotFound        = declare("run_not_found", KindNotFound)
	RunConflict        = declare("run_conflict", KindConflict)
	CursorInvalid      = declare("cursor_invalid", KindInvalid)
	SpoolFull          = declare("spool_full", KindUnavailable)
	ResultTooLarge     = declare("result_too_large", KindTooLarge)
	ScannerUnreachable = declare("scanner_unreachable", KindUnavailable)
)

// Publication. Each names the check that a scanner's result failed.
var (
	ManifestSchema       = declare("manifest_schema", KindInternal)
	ManifestIdentity     = declare("manifest_identity", KindInternal)
	ManifestDigest       = declare("manifest_digest", KindInternal)
	ManifestCoverage     = declare("manifest_coverage", KindInternal)
	ManifestCounts       = declare("manifest_counts", KindInternal)
	ManifestArtifacts    = declare("manifest_artifacts", KindInternal)
	PageIdentity         = declare("page_identity", KindInternal)
	PageCursor           = declare("page_cursor", KindInternal)
	PageOrdinals         = declare("page_ordinals", KindInternal)
	PageBytes            = declare("page_bytes", KindInternal)
	PageHash             = declare("page_hash", KindInternal)
	PageCanonical        = declare("page_canonical", KindInternal)
	PageOrder            = declare("page_order", KindInternal)
	PageFingerprint      = declare("page_fingerprint", KindInternal)
	StreamMismatch       = declare("stream_mismatch", KindInternal)
	SummaryMismatch      = declare("summary_mismatch", KindInternal)
	ArtifactMismatch     = declare("artifact_mismatch", KindInternal)
	ScanEvidenceConflict = declare("scan_evidence_conflict", KindConflict)
)

// Review.
var (
	RevisionConflict  = declare("revision_conflict", KindConflict)
	CollectionChanged = declare("collection_changed", KindConflict)
	ReasonRequired    = declare("reason_required", KindInvalid)
	ReasonTooLong     = declare("reason_too_long", KindInvalid)
	JobActive         = declare("job_active", KindConflict)
	ReapplyNotAllowed = declare("reapply_not_allowed", KindForbidden)
)
