package release

// meant lists where today's answers may differ from the release's, and why. A change that users can
// notice also needs an entry in CHANGELOG.md. Both patterns must match in full; a failure prints both texts.
var meant = []struct{ request, field, why string }{
	{`/tokens`, `items\[\d+\]\.last_used_at`, "The test itself uses the tokens."},
	{`/scans/\d+/export\?format=vex`, `metadata\.timestamp`, "It is the time of the export."},
	{`/scans/\d+/export\?format=vex`, `vulnerabilities\[\d+\]\.properties`, "Each entry now names its scanner."},
	{`/scans/\d+/export\?format=sarif`, `.*\.(locations|driver\.rules)`, "GitHub needs a location in every result, and a rule for each."},
	{`.*`, `.*gate\.reasons\[\d+\]\.filter`, "The filter for secrets now leaves out doubtful ones."},
	{`/scans/\d+/reapply`, `digest|carried|groups.*`, "A preview now names the person's own decision, and leaves out one that was undone. TestRescansFindNothingNew checks what carries over."},
	{`/scans/\d+/export\?format=csv`, `\[\d+\]\.decided_(by|at)`, "Exports name the person who decided, not whoever carried or restored the decision."},
	{`/scans/3/export\?format=csv`, `\[(12|15)\]\.reason`, "A finding whose only decision was undone is exported as undecided."},
	{`/scans/\d+/export\?format=sarif`, `.*\.suppressions\[\d+\]\.properties\.(by|at)`, "As for CSV."},
	{`/scans/\d+/export\?format=vex`, `vulnerabilities\[\d+\]\.(analysis\.lastUpdated|properties\[1\]\.value)`, "As for CSV."},
}
