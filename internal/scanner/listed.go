package scanner

import (
	"strings"

	"vaglio/internal/model/finding"
)

// listedVulnerabilities are the entries of uploaded SBOMs. They wait for the matcher, so that one
// which it finds too is a single finding.
type listedVulnerabilities struct {
	drafts []*listedDraft
	// byAdvisory is keyed by a package URL without qualifiers, and one of the advisory's ids.
	byAdvisory map[[2]string][]*listedDraft
}

type listedDraft struct {
	finding.Draft
	repeated bool
}

// maxHeldBack bounds their memory. Further entries are published as they come.
const maxHeldBack = 50_000

func listedKey(m *finding.Metadata, id string) [2]string {
	purl, _, _ := strings.Cut(m.PURL, "?")
	return [2]string{purl, id}
}

// sendRest passes on the entries that the matcher did not repeat.
func (l *listedVulnerabilities) sendRest(sink finding.Sink) error {
	for _, entry := range l.drafts {
		if entry.repeated {
			continue
		}
		if err := sink.Finding(&entry.Draft); err != nil {
			return err
		}
	}
	return nil
}

// reportSink holds back an SBOM's entries.
type reportSink struct {
	finding.Sink
	listed *listedVulnerabilities
}

func (s reportSink) Finding(draft *finding.Draft) error {
	l := s.listed
	if !draft.ListedInSBOM || draft.Metadata.PURL == "" || len(l.drafts) == maxHeldBack {
		return s.Sink.Finding(draft)
	}
	if l.byAdvisory == nil {
		l.byAdvisory = map[[2]string][]*listedDraft{}
	}
	entry := &listedDraft{Draft: *draft}
	key := listedKey(&draft.Metadata, draft.Rule)
	l.drafts, l.byAdvisory[key] = append(l.drafts, entry), append(l.byAdvisory[key], entry)
	return nil
}

// matchSink lets a match stand for the entries that it repeats. An entry with a worse rating stays, so that folding never passes a gate.
type matchSink struct {
	finding.Sink
	listed *listedVulnerabilities
}

func (s matchSink) Finding(draft *finding.Draft) error {
	for _, id := range draft.Metadata.Advisories {
		for _, entry := range s.listed.byAdvisory[listedKey(&draft.Metadata, id)] {
			if entry.Metadata.Unrated || entry.Severity.Rank() >= draft.Severity.Rank() {
				entry.repeated, draft.SuppressedInSource = true, draft.SuppressedInSource || entry.SuppressedInSource
			}
		}
	}
	return s.Sink.Finding(draft)
}
