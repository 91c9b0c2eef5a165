package publish

import (
	"maps"
	"regexp"
	"slices"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
	"vaglio/internal/scanner/protocol"
)

var (
	digestForm    = regexp.MustCompile(`^[0-9a-f]{64}$`)
	finalOutcomes = []finding.Outcome{finding.Covered, finding.NotApplicable, finding.Partial, finding.Failed, finding.TimedOut, finding.Missing}
)

// checkManifest refuses a manifest that is not for this result or does not agree with itself.
func checkManifest(m protocol.Manifest, id protocol.Identity, limits protocol.Limits) error {
	switch {
	case m.Schema != protocol.SchemaVersion:
		return fault.ManifestSchema.New("The scanner's manifest has schema version %d, not %d. Run the same version of worker and scanner.", m.Schema, protocol.SchemaVersion)
	case m.Run != id.Run || m.RequestDigest != id.Request:
		return fault.ManifestIdentity.New("The scanner's manifest is for another run or request.")
	case m.Digest != m.Sum() || m.Digest != id.Result:
		return fault.ManifestDigest.New("The scanner's manifest does not match its digest.")
	case !countsAgree(m, limits):
		return fault.ManifestCounts.New("The counts in the scanner's manifest do not add up, or pass a limit.")
	case !coverageAgrees(m):
		return fault.ManifestCoverage.New("The coverage in the scanner's manifest does not agree with its status or its findings.")
	case !artifactsAgree(m, limits):
		return fault.ManifestArtifacts.New("The scanner's manifest attests something other than one bounded SBOM with its provenance.")
	}
	return nil
}

func countsAgree(m protocol.Manifest, limits protocol.Limits) bool {
	records := m.Rules + m.Findings
	return m.Findings >= 0 && m.Findings <= limits.Findings && m.Rules >= 0 && m.Rules <= m.Findings &&
		m.Pages <= records && m.Pages >= min(records, 1) && m.Bytes >= int64(records) && m.Bytes <= int64(m.Pages)*int64(limits.PageBytes) &&
		sum(m.Summary.Severities) == m.Findings && sum(m.Summary.Categories) == m.Findings && sum(m.Summary.Scanners) == m.Findings
}

func sum[K comparable](counts map[K]int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}

func coverageAgrees(m protocol.Manifest) bool {
	uncovered := maps.Clone(m.Summary.Scanners)
	for _, row := range m.Coverage {
		if row.Scanner == "" || !slices.Contains(finalOutcomes, row.Outcome) || row.Findings != m.Summary.Scanners[row.Scanner] {
			return false
		}
		if row.Outcome.Whole() && len(row.OpenGaps()) > 0 {
			return false
		}
		delete(uncovered, row.Scanner)
	}
	return len(uncovered) == 0 && m.Status == protocol.StatusOf(m.Coverage)
}

func artifactsAgree(m protocol.Manifest, limits protocol.Limits) bool {
	if len(m.Artifacts) != 1 {
		return len(m.Artifacts) == 0 && m.Summary.Components == 0
	}
	artifact, provenance := m.Artifacts[0], m.Artifacts[0].Provenance
	return artifact.Kind == protocol.SBOM && artifact.Size > 0 && artifact.Size <= limits.SBOMBytes &&
		(artifact.Matches == "" || digestForm.MatchString(artifact.Matches)) &&
		digestForm.MatchString(artifact.Digest) && digestForm.MatchString(provenance.RawDigest) &&
		provenance.Uploaded == (provenance.SyftVersion == "") && safetext.Fit(provenance.SyftVersion, finding.MaxName) == provenance.SyftVersion
}

// stream checks a result's pages, in order, against each other and the manifest.
type stream struct {
	id       protocol.Identity
	manifest protocol.Manifest
	limits   protocol.Limits
	// cursor leads to the next page, and is empty after the last.
	cursor string

	digest         protocol.Stream
	pages, records int
	bytes          int64
	summary        protocol.Summary
	fingerprints   map[finding.Fingerprint]struct{}
	lastRule       finding.Rule
	lastFinding    finding.Finding
	current        finding.Finding
	encoded        []byte
}

func newStream(id protocol.Identity, offer protocol.Offer, limits protocol.Limits) *stream {
	return &stream{
		id: id, manifest: offer.Manifest, limits: limits, cursor: offer.Cursor, digest: protocol.NewStream(), summary: protocol.NewSummary(),
		fingerprints: make(map[finding.Fingerprint]struct{}, offer.Manifest.Findings),
	}
}

// checkPage hands over each record that passes. They are fit to commit only once checkWhole has passed too.
func (s *stream) checkPage(page protocol.Page, content []byte, useRule func(finding.Rule), useFinding func(*finding.Finding) error) error {
	end, isRules := s.records+page.Count, s.records < s.manifest.Rules
	switch {
	case page.Identity != s.id:
		return fault.PageIdentity.New("Page %d belongs to another run, request or result.", s.pages+1)
	case page.First != s.records || page.Count < 1 || page.Count > s.manifest.Rules+s.manifest.Findings-s.records || isRules && end > s.manifest.Rules:
		return fault.PageOrdinals.New("Page %d does not go on from record %d within the manifest's count.", s.pages+1, s.records)
	case page.Cursor != s.cursor || page.Next == s.cursor || (page.Next == "") != (end == s.manifest.Rules+s.manifest.Findings):
		return fault.PageCursor.New("Page %d does not answer its cursor, or does not lead on to the rest.", s.pages+1)
	case page.Bytes != len(content) || len(content) > s.limits.PageBytes:
		return fault.PageBytes.New("Page %d does not have the size that it states, or has more than --max-page-size allows.", s.pages+1)
	case page.Digest != protocol.Digest(content):
		return fault.PageHash.New("Page %d does not match its digest.", s.pages+1)
	}
	decoder := finding.NewDecoder(string(content))
	for ; s.records < end; s.records++ {
		var err error
		if isRules {
			err = s.checkRule(&decoder, useRule)
		} else {
			err = s.checkFinding(&decoder, useFinding)
		}
		if err != nil {
			return err
		}
	}
	if decoder.Rest() != "" {
		return fault.PageOrdinals.New("Page %d holds more records than it states.", s.pages+1)
	}
	s.digest.Add(page.Digest)
	s.cursor, s.pages, s.bytes = page.Next, s.pages+1, s.bytes+int64(len(content))
	return nil
}

func (s *stream) checkRule(decoder *finding.Decoder, use func(finding.Rule)) error {
	var rule finding.Rule
	rest := decoder.Rest()
	err := decoder.Rule(&rule)
	rule.Fit()
	if s.encoded = rule.Append(s.encoded[:0]); err != nil || !s.isCanonical(rest, decoder) || rule.Scanner == "" || rule.ID == "" {
		return s.errNotCanonical()
	}
	if s.records > 0 && finding.CompareRules(s.lastRule, rule) >= 0 {
		return s.errOutOfOrder()
	}
	s.lastRule = rule
	use(rule)
	return nil
}

func (s *stream) checkFinding(decoder *finding.Decoder, use func(*finding.Finding) error) error {
	f, rest := &s.current, decoder.Rest()
	if decoder.Finding(f) != nil {
		return s.errNotCanonical()
	}
	s.encoded = f.AppendFitted(s.encoded[:0], s.limits.FindingBytes)
	if !s.isCanonical(rest, decoder) || f.Scanner == "" || f.Rule == "" || f.Twins == 1 || f.Fingerprint.TwinNumber() >= max(int(f.Twins), 1) {
		return s.errNotCanonical()
	}
	known := len(s.fingerprints)
	if s.fingerprints[f.Fingerprint] = struct{}{}; len(s.fingerprints) == known {
		return fault.PageFingerprint.New("Record %d repeats an earlier finding's fingerprint.", s.records)
	}
	if known > 0 && finding.Compare(&s.lastFinding, f) >= 0 {
		return s.errOutOfOrder()
	}
	s.lastFinding = *f
	s.summary.Severities[f.Severity]++
	s.summary.Categories[f.Category]++
	s.summary.Scanners[f.Scanner]++
	return use(f)
}

// isCanonical reports whether the record just read, once cleaned and bounded, encodes to the bytes that it came from.
func (s *stream) isCanonical(before string, decoder *finding.Decoder) bool {
	return string(s.encoded) == before[:len(before)-len(decoder.Rest())]
}

func (s *stream) errNotCanonical() error {
	return fault.PageCanonical.New("Record %d is not a clean, bounded value in its one encoding.", s.records)
}

func (s *stream) errOutOfOrder() error {
	return fault.PageOrder.New("Record %d is out of order.", s.records)
}

// checkWhole compares all that the pages and the artifact held with the manifest.
func (s *stream) checkWhole(components int) error {
	s.fingerprints = nil // Recognising the findings needs the memory.
	m := s.manifest
	if s.records != m.Rules+m.Findings || s.pages != m.Pages || s.bytes != m.Bytes || s.digest.Digest() != m.StreamDigest {
		return fault.StreamMismatch.New("The scanner's pages are not the stream that its manifest attests.")
	}
	if !maps.Equal(s.summary.Severities, m.Summary.Severities) || !maps.Equal(s.summary.Categories, m.Summary.Categories) ||
		!maps.Equal(s.summary.Scanners, m.Summary.Scanners) || components != m.Summary.Components {
		return fault.SummaryMismatch.New("The scanner's summary is not the count of what it sent.")
	}
	return nil
}
