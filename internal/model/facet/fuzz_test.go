package facet_test

import (
	"strings"
	"testing"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
)

// Each line of the text is a finding, as "path rule package". Its facets come back as they were, and damage to them is an error.
func FuzzFacets(f *testing.F) {
	const text = "a.go unused\na.go shadow\npackage-lock.json TEST-1 @s/left\n\nb.go unused"
	f.Add(text, uint16(0), []byte{})
	f.Add(text, uint16(40), []byte{0xff, 0})
	f.Fuzz(func(t *testing.T, text string, damageAt uint16, damage []byte) {
		index := facet.NewIndex()
		var findings []finding.Finding
		for n, line := range strings.Split(text, "\n") {
			words := append(strings.Fields(line), "", "", "")
			findings = append(findings, finding.Finding{
				Path: words[0], Rule: words[1], Metadata: finding.Metadata{Package: words[2], Version: "1"}, Severity: finding.Severities[n%len(finding.Severities)],
			})
			index.Add(&findings[n])
		}
		stored := encoded(t, index)
		copy(stored[int(damageAt)%len(stored):], damage)
		read, err := facet.Decode(stored)
		if err != nil {
			if len(damage) == 0 {
				t.Fatal(err)
			}
			return
		}
		view := facet.Published(read)
		rule, severity := view.Lookup(facet.Rule), view.Lookup(facet.Severity)
		for n, want := range findings {
			at := uint32(n)
			hasPackage := view.Has(facet.Package, facet.PackageKey(want.Metadata.Package, "1"), at)
			if view.PathOf(at) != want.Path || rule(at) != want.Rule || severity(at) != string(want.Severity) || hasPackage != (want.Metadata.Package != "") {
				t.Errorf("finding %d, %+v, came back as %q %q %q", n, want, view.PathOf(at), rule(at), severity(at))
			}
		}
	})
}
