package apitype

import "vaglio/internal/model/finding"

// ImportOutcome is what becomes of one decision in an imported file.
type ImportOutcome string

// The outcomes. Only the first decides anything.
const (
	ImportMatched        ImportOutcome = "matched"
	ImportAmbiguous      ImportOutcome = "ambiguous"
	ImportDisputed       ImportOutcome = "disputed"
	ImportNoMatch        ImportOutcome = "no_match"
	ImportExpired        ImportOutcome = "expired"
	ImportNotAllowed     ImportOutcome = "not_allowed"
	ImportAlreadyDecided ImportOutcome = "already_decided"
)

// ImportOutcomes lists them in the order in which they are shown, with what they mean.
var ImportOutcomes = []struct {
	Outcome ImportOutcome
	Meaning string
}{
	{ImportMatched, "Fits an undecided finding"},
	{ImportAmbiguous, "Fits several different findings"},
	{ImportDisputed, "Another entry says otherwise of the same finding"},
	{ImportNoMatch, "Fits no finding of this scan"},
	{ImportExpired, "Has expired"},
	{ImportNotAllowed, "The project's policy does not allow it"},
	{ImportAlreadyDecided, "Its finding has a decision already"},
}

// DecisionImport is what a file of decisions did to a scan or, in a preview, would do.
type DecisionImport struct {
	// Applied counts findings. Unmatched counts the file's decisions that fit none, fit several or are disputed.
	Applied   int   `json:"applied"`
	Unmatched int   `json:"unmatched"`
	Revision  int64 `json:"findings_revision"`
	// Outcomes counts all the file's decisions, and Entries has the first of each outcome.
	Outcomes map[ImportOutcome]int `json:"outcomes"`
	Entries  []ImportEntry         `json:"entries"`
}

// ImportEntry is one decision of the file.
type ImportEntry struct {
	Outcome ImportOutcome `json:"outcome"`
	// Entry is the rule, package and place that the file names.
	Entry     string        `json:"entry"`
	State     finding.State `json:"state"`
	Reason    string        `json:"reason"`
	FindingID int64         `json:"finding_id,omitzero"`
}
