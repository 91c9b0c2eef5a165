package scanner

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/scanner/sbom"
)

const scanAgain = "Scan again."

// readRecheck reads the basis, and at its second call the SBOM.
func (x *examination) readRecheck(_ string, content io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(content, x.request.Limits.SBOMBytes+1))
	if err != nil || x.basis != nil {
		x.rawSBOMs = append(x.rawSBOMs, data)
		return err
	}
	x.basis = &protocol.RecheckBasis{}
	return json.Unmarshal(data, x.basis)
}

// recheck matches a published SBOM again. It covers no more than the scan that published it did.
func (x *examination) recheck() error {
	if len(x.rawSBOMs) != 1 {
		return fault.SBOMInvalid.New("A recheck takes one SBOM.")
	}
	document, err := sbom.Published(x.rawSBOMs[0], x.request.Limits.SBOMBytes)
	if err != nil {
		return err
	}
	x.found.provenance = x.basis.Provenance
	if err := x.match(document); err != nil {
		return err
	}
	row, earlier := &x.found.coverage[0], x.basis.Coverage
	row.Target = earlier.Target
	row.Gaps = slices.Concat(earlier.Gaps, slices.DeleteFunc(row.Gaps, func(gap finding.Gap) bool {
		return slices.ContainsFunc(earlier.Gaps, func(known finding.Gap) bool { return known.Name == gap.Name })
	}))
	fallShort := func(problem string) {
		row.Outcome, row.Problems, row.Remedy = finding.Partial, append(row.Problems, problem), cmp.Or(row.Remedy, scanAgain)
	}
	// Open gaps speak for themselves.
	if !x.basis.Complete && (len(earlier.Problems) > 0 || len(earlier.OpenGaps()) == 0) {
		fallShort(fmt.Sprintf("This only matches the SBOM of scan %d again, and that scan was incomplete.", x.basis.Scan))
	}
	// A complete recheck would call those findings fixed.
	if x.basis.RedactedFindings {
		fallShort(fmt.Sprintf("Scan %d has findings on packages whose names were redacted, which cannot be looked up again.", x.basis.Scan))
	}
	return nil
}
