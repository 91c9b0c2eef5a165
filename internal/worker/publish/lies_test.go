package publish_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/redact"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/planted"
)

type manifest = protocol.Manifest

func inManifest(change func(*manifest)) lie { return lie{manifest: change} }
func inRecords(change func(*records)) lie   { return lie{records: change} }
func inContents(change func([][]byte)) lie  { return lie{contents: change} }
func onceSigned(change func(*forgery)) lie  { return lie{served: change} }

func inArtifact(change func(*protocol.Artifact)) lie {
	return inManifest(func(m *manifest) { change(&m.Artifacts[0]) })
}

// inLastPage and inLastFinding lie when all the rest has been inserted.
func inLastPage(change func(*protocol.Page)) lie {
	return onceSigned(func(f *forgery) { change(&f.pages[len(f.pages)-1]) })
}

func inLastFinding(change func(*finding.Finding)) lie {
	return inRecords(func(r *records) { change(&r.findings[len(r.findings)-1]) })
}

func inSBOM(old, replacement string) lie {
	return inRecords(func(r *records) { r.sbom = bytes.Replace(r.sbom, []byte(old), []byte(replacement), 1) })
}

func lintRow(m *manifest) *finding.Coverage {
	return &m.Coverage[slices.IndexFunc(m.Coverage, func(c finding.Coverage) bool { return c.Scanner == "lint" })]
}

var (
	otherDigest = protocol.Digest(nil)
	leaked      = planted.Secrets(1)[2].Value
)

var lies = map[fault.Code]map[string]lie{
	fault.ManifestSchema: {
		"a later version": inManifest(func(m *manifest) { m.Schema++ }),
		"cut off":         onceSigned(func(f *forgery) { f.Manifest.Status = "\xff" }), // Encoding stops there.
	},
	fault.ManifestIdentity: {
		"another run":     inManifest(func(m *manifest) { m.Run += "x" }),
		"another request": inManifest(func(m *manifest) { m.RequestDigest = otherDigest }),
	},
	fault.ManifestDigest: {
		"changed after signing": onceSigned(func(f *forgery) { f.Manifest.Coverage[0].Files++ }),
		"not the sealed one":    onceSigned(func(f *forgery) { f.id.Result = otherDigest }),
	},
	fault.ManifestCounts: {
		"negative rules":           inManifest(func(m *manifest) { m.Rules = -1 }),
		"more rules than findings": inManifest(func(m *manifest) { m.Rules = m.Findings + 1 }),
		"no pages":                 inManifest(func(m *manifest) { m.Pages = 0 }),
		"more pages than records":  inManifest(func(m *manifest) { m.Pages = m.Rules + m.Findings + 1 }),
		"too few bytes":            inManifest(func(m *manifest) { m.Bytes = 1 }),
		"too many bytes":           inManifest(func(m *manifest) { m.Bytes = int64(m.Pages)*finding.MinSize + 1 }),
		"severities":               inManifest(func(m *manifest) { m.Summary.Severities[finding.Low]++ }),
		"categories":               inManifest(func(m *manifest) { m.Summary.Categories[finding.Code]++ }),
		"scanners":                 inManifest(func(m *manifest) { m.Summary.Scanners["lint"]++; lintRow(m).Findings++ }),
		"past --max-findings": inManifest(func(m *manifest) {
			const more = 1_000_000
			m.Findings, m.Pages, m.Bytes, lintRow(m).Findings = m.Findings+more, more, 2*more, lintRow(m).Findings+more
			m.Summary.Severities[finding.Low] += more
			m.Summary.Categories[finding.Code] += more
			m.Summary.Scanners["lint"] += more
		}),
	},
	fault.ManifestCoverage: {
		"completed though an engine failed": inManifest(func(m *manifest) { lintRow(m).Outcome = finding.Failed }),
		"partial for no reason":             inManifest(func(m *manifest) { m.Status = "partial" }),
		"an engine still running":           inManifest(func(m *manifest) { lintRow(m).Outcome, m.Status = finding.Running, "partial" }),
		"an engine without a name":          inManifest(func(m *manifest) { m.Coverage = append(m.Coverage, finding.Coverage{Outcome: finding.Covered}) }),
		"an engine's count":                 inManifest(func(m *manifest) { lintRow(m).Findings-- }),
		"findings of no engine":             inManifest(func(m *manifest) { *lintRow(m) = finding.Coverage{Scanner: "other", Outcome: finding.Covered} }),
	},
	fault.ManifestArtifacts: {
		"two":                     inManifest(func(m *manifest) { m.Artifacts = append(m.Artifacts, m.Artifacts[0]) }),
		"components without one":  inManifest(func(m *manifest) { m.Artifacts = nil }),
		"raw output":              inArtifact(func(a *protocol.Artifact) { a.Kind = "stdout" }),
		"empty":                   inArtifact(func(a *protocol.Artifact) { a.Size = 0 }),
		"past --max-sbom":         inArtifact(func(a *protocol.Artifact) { a.Size = protocol.DefaultLimits().SBOMBytes + 1 }),
		"no digest":               inArtifact(func(a *protocol.Artifact) { a.Digest = "none" }),
		"no raw digest":           inArtifact(func(a *protocol.Artifact) { a.Provenance.RawDigest = "" }),
		"no origin":               inArtifact(func(a *protocol.Artifact) { a.Provenance.Uploaded = false }),
		"two origins":             inArtifact(func(a *protocol.Artifact) { a.Provenance.SyftVersion = "1.0" }),
		"an unclean Syft version": inArtifact(func(a *protocol.Artifact) { a.Provenance.Uploaded, a.Provenance.SyftVersion = false, "\x00" }),
	},
	fault.PageIdentity: {
		"another run":     inLastPage(func(p *protocol.Page) { p.Identity.Run += "x" }),
		"another request": inLastPage(func(p *protocol.Page) { p.Identity.Request = otherDigest }),
		"another result":  inLastPage(func(p *protocol.Page) { p.Identity.Result = otherDigest }),
		"no header":       inLastPage(func(p *protocol.Page) { *p = protocol.Page{} }),
	},
	fault.PageCursor: {
		"answers another": inLastPage(func(p *protocol.Page) { p.Cursor = "0" }),
		"never ends":      inLastPage(func(p *protocol.Page) { p.Next = "0" }),
		"ends early":      onceSigned(func(f *forgery) { f.pages[2].Next = "" }),
		"leads to itself": onceSigned(func(f *forgery) { f.pages[2].Next = "2" }),
	},
	fault.PageOrdinals: {
		"skips a page":       onceSigned(func(f *forgery) { f.pages[2].Next = "4" }),
		"repeats a page":     onceSigned(func(f *forgery) { f.pages[2].Next = "1" }),
		"empty":              inLastPage(func(p *protocol.Page) { p.Count = 0 }),
		"past the count":     inLastPage(func(p *protocol.Page) { p.Count++ }),
		"rules and findings": onceSigned(func(f *forgery) { f.pages[0].Count++ }),
		"a hidden record":    inContents(func(pages [][]byte) { pages[5] = append(pages[5], pages[5]...) }),
	},
	fault.PageBytes: {
		"misstated":            inLastPage(func(p *protocol.Page) { p.Bytes++ }),
		"past --max-page-size": inContents(func(pages [][]byte) { pages[5] = make([]byte, finding.MinSize+1) }),
	},
	fault.PageHash: {
		"a changed byte": onceSigned(func(f *forgery) { f.contents[5][100] ^= 1 }),
	},
	fault.PageCanonical: {
		"cut off":             inContents(func(pages [][]byte) { pages[5] = pages[5][:len(pages[5])-1] }),
		"a padded number":     inContents(func(pages [][]byte) { pages[5] = append(pages[5][:len(pages[5])-1], 0x80, 0) }),
		"NUL":                 inLastFinding(func(f *finding.Finding) { f.Message = "\x00" }),
		"not UTF-8":           inLastFinding(func(f *finding.Finding) { f.Metadata.Advisories = []string{"\xff"} }),
		"an unknown severity": inLastFinding(func(f *finding.Finding) { f.Severity = "grave" }),
		"an unknown category": inLastFinding(func(f *finding.Finding) { f.Category = "style" }),
		"a long path":         inLastFinding(func(f *finding.Finding) { f.Path = strings.Repeat("z", finding.MaxPath+1) }),
		"no scanner":          inLastFinding(func(f *finding.Finding) { f.Scanner = "" }),
		"no rule":             inLastFinding(func(f *finding.Finding) { f.Rule = "" }),
		"a lone twin":         inLastFinding(func(f *finding.Finding) { f.Twins = 1 }),
		"a third of two":      inLastFinding(func(f *finding.Finding) { f.Twins, f.Fingerprint = 2, f.Fingerprint.Twin(2) }),
		"a rule with NUL":     inRecords(func(r *records) { r.rules[0].Help = "\x00" }),
		"a rule without id":   inRecords(func(r *records) { r.rules[0].ID = "" }),
	},
	fault.PageOrder: {
		"within a page": inRecords(func(r *records) { slices.Reverse(r.findings[9:11]) }),
		"across pages":  inRecords(func(r *records) { slices.Reverse(r.findings[11:13]) }),
		"rules":         inRecords(func(r *records) { slices.Reverse(r.rules) }),
		"a rule twice":  inRecords(func(r *records) { r.rules[1] = r.rules[0] }),
	},
	fault.PageFingerprint: {
		"repeated": inRecords(func(r *records) { r.findings[12].Fingerprint = r.findings[0].Fingerprint }),
	},
	fault.StreamMismatch: {
		"digest":        inManifest(func(m *manifest) { m.StreamDigest = otherDigest }),
		"pages":         inManifest(func(m *manifest) { m.Pages++ }),
		"bytes":         inManifest(func(m *manifest) { m.Bytes++ }),
		"no first page": onceSigned(func(f *forgery) { f.Cursor = "" }),
	},
	fault.SummaryMismatch: {
		"a severity": inLastFinding(func(f *finding.Finding) { f.Severity = finding.Info }),
		"a category": inLastFinding(func(f *finding.Finding) { f.Category = finding.Licence }),
		"a scanner":  inLastFinding(func(f *finding.Finding) { f.Scanner = "other" }),
		"components": inManifest(func(m *manifest) { m.Summary.Components++ }),
	},
	fault.ArtifactMismatch: {
		"size":          inArtifact(func(a *protocol.Artifact) { a.Size++ }),
		"digest":        inArtifact(func(a *protocol.Artifact) { a.Digest = otherDigest }),
		"more bytes":    onceSigned(func(f *forgery) { f.sbom = append(f.sbom, '\n') }),
		"not CycloneDX": inRecords(func(r *records) { r.sbom = sampleReport() }),
		"a secret":      inSBOM(`"moss"`, `"`+leaked+`"`),
		"a host path":   inSBOM(`"moss"`, `"/home/builder/moss"`),
	},
}

// tell scans the sample through a liar, and checks that the result is dropped in that way by its exact identity.
func (g *rig) tell(told lie, status string, code fault.Code, evidence, dropped string) apitype.Scan {
	g.t.Helper()
	l := &liar{lie: told}
	g.setIntercept(l.intercept)
	ended := g.expectEnd(g.submit(apitype.Submission{}).ID, status, code, evidence)
	g.expectNothingLeft()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if ended.Attempt != 1 || !slices.Equal(slices.Compact(l.dropped), []string{dropped}) {
		g.t.Errorf("after %d attempts the result got %v", ended.Attempt, l.dropped)
	}
	return ended
}

func TestEachLieFailsItsCheckAndPublishesNothing(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{})
	g.StartWorker(nil)
	g.tell(lie{}, "completed", "", whole, "acknowledge")
	told := 0
	for code, cases := range lies {
		for name, one := range cases {
			if g.tell(one, "failed", code, absent, "discard"); t.Failed() {
				t.Fatalf("that was with %s: %s", code, name)
			}
			told++
		}
	}
	t.Logf("%d lies against %d checks", told, len(lies))
}

func TestWhatTheScannerDidNotRedactIsRedactedAgain(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{})
	g.StartWorker(nil)
	leak := func(text string) string { return text + " " + leaked }
	ended := g.tell(lie{
		records: func(r *records) {
			r.rules[2].EachText(leak)
			f := &r.findings[12]
			f.Metadata = finding.Metadata{Package: "p", HelpURL: "u", Advisories: []string{"a"}, Flow: []finding.Step{{}}, Related: []finding.Step{{}}}
			f.EachText(leak)
			f.Scanner = "lint"
		},
		manifest: func(m *manifest) {
			row := lintRow(m)
			row.Version, row.Remedy, row.Problems, row.Unchecked = leaked, leaked, []string{leaked}, []string{leaked}
			row.Format, row.Isolation = leak("\x00"), []string{leaked}
		},
	}, "completed", "", whole, "acknowledge")
	for _, table := range []string{"findings", "rules", "scans"} {
		holding := "SELECT count(*) FROM " + table + " AS stored WHERE strpos(stored::text, $1) > 0"
		if g.Count(holding, leaked) > 0 || g.Count(holding, redact.Mark) != 1 {
			t.Errorf("the secret in %s was not replaced", table)
		}
	}
	if g.Count("SELECT count(*) FROM jobs WHERE strpos(jobs::text, $1) > 0", leaked) > 0 {
		t.Errorf("the job holds the secret: %+v", g.Job(ended.JobID))
	}
}
