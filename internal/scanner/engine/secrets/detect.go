package secrets

import (
	"context"
	"slices"
	"strings"

	"github.com/betterleaks/betterleaks/detect"
	"github.com/betterleaks/betterleaks/report"
	"github.com/betterleaks/betterleaks/sources"
)

// runDetector returns betterleaks' matches in the piece, and the places of the secrets that they are paired with.
func runDetector(ctx context.Context, detector *detect.Detector, p *piece) (found []match, paired []span) {
	attributes := map[string]string{sources.AttrPath: p.path}
	if p.from > 0 {
		attributes[sources.AttrFSFirstFragment] = "false"
	}
	w := wrap(p.text)
	//nolint:staticcheck // Run, its successor, neither says which piece a finding came from nor may be called side by side.
	for _, f := range detector.DetectContext(ctx, sources.Fragment{Raw: w.text, Attributes: attributes}) {
		m := match{rule: f.RuleID, description: f.Description, severity: severityOf(&f), secret: f.Secret, identity: identityOf(&f)}
		if f.Secret != "" {
			m.span = m.locate(p.text, f.Secret, span{w.offset(f.StartLine, f.StartColumn), w.offset(f.EndLine, f.EndColumn+1)})
		}
		for _, set := range f.ComponentSets {
			for _, part := range set.Components {
				// Optional parts are user and host names, which should stay readable.
				if !part.Optional {
					paired = append(paired, m.locate(p.text, part.Secret, span{w.offset(part.StartLine, part.StartColumn), w.offset(part.EndLine, part.EndColumn+1)}))
				}
			}
		}
		m.reason = reasonFor(m, &f, p)
		found = append(found, m)
	}
	return found, paired
}

// locate finds a secret within the text that its rule matched, and adds it to the match's values.
// One that is not there as it reads was decoded, and then all of that text is secret.
func (m *match) locate(text, secret string, at span) span {
	if offset := strings.LastIndex(text[at.start:at.end], secret); offset >= 0 {
		at = span{at.start + offset, at.start + offset + len(secret)}
	}
	m.addValues(secret, text[at.start:at.end])
	return at
}

func (m *match) addValues(values ...string) {
	for _, value := range values {
		if !slices.Contains(m.values, value) {
			m.values = append(m.values, value)
		}
	}
}

// identityOf returns what the fingerprint covers. A token that only the widened patterns find gets
// an identity apart. As a twin of the same token further down, it would take that one's fingerprint.
func identityOf(f *report.Finding) string {
	before, after, _ := strings.Cut(f.Match, f.Secret)
	if f.Secret != "" && (escapedBreak().MatchString(before) || before == "" && widerEnd().MatchString(after)) {
		return "delimited " + f.Secret
	}
	return f.Secret
}
