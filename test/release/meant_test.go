package release

// meant lists where today's answers may differ from the release's, and why. A change that users can
// notice also needs an entry in CHANGELOG.md. Both patterns must match in full; a failure prints both texts.
var meant = []struct{ request, field, why string }{
	{`/tokens`, `items\[\d+\]\.last_used_at`, "The test itself uses the tokens."},
	{`/scans/\d+/export\?format=vex`, `metadata\.timestamp`, "It is the time of the export."},
}
