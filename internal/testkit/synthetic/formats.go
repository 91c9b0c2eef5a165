package synthetic

import (
	"fmt"
	"strings"
)

// advisory is one of 200 ids from a year that has none.
func advisory(i int) string { return fmt.Sprintf("CVE-2099-%d", 10000+i%200) }

func (g *generator) description() string { return g.sentence("A crafted request can reach the", 250) }

func writeTrivy(g *generator) {
	g.put(`{"SchemaVersion":2,"ArtifactName":".","ArtifactType":"filesystem","Results":[` +
		`{"Target":"package-lock.json","Class":"lang-pkgs","Type":"npm","Vulnerabilities":[`)
	g.list(g.count, ",", func(i int) {
		g.put(`{"VulnerabilityID":"%s","PkgName":"%s","PkgIdentifier":{"PURL":"pkg:npm/%[2]s@1.0.0"},"InstalledVersion":"1.0.0","FixedVersion":"1.0.1",`+
			`"SeveritySource":"nvd","Title":"%s","Description":"%s","Severity":"%s","CweIDs":["CWE-79"],"CVSS":{"nvd":{"V3Score":%s}}}`,
			advisory(i), g.name(i), g.sentence("Flaw in the", 60), g.description(), gradeOf(i).label, gradeOf(i).score)
	})
	g.put("]}]}\n")
}

func writeGrype(g *generator) {
	g.put(`{"matches":[`)
	g.list(g.count, ",", func(i int) {
		g.put(`{"vulnerability":{"id":"%s","severity":"%s","description":"%s","cvss":[{"version":"3.1","metrics":{"baseScore":%s}}],`+
			`"fix":{"versions":["1.0.1"],"state":"fixed"}},"relatedVulnerabilities":[],"matchDetails":[{"type":"exact-direct-match","found":{"versionConstraint":"<1.0.1"}}],`+
			`"artifact":{"name":"%s","version":"1.0.0","type":"npm","locations":[{"path":"/package-lock.json"}],"purl":"pkg:npm/%[5]s@1.0.0"}}`,
			advisory(i), gradeOf(i).label, g.description(), gradeOf(i).score, g.name(i))
	})
	g.put(`],"source":{"type":"directory","target":"."},"descriptor":{"name":"grype","version":"1.0.0"}}` + "\n")
}

func writeOSVScanner(g *generator) {
	g.put(`{"results":[{"source":{"path":"package-lock.json","type":"lockfile"},"packages":[`)
	g.list(g.count, ",", func(i int) {
		g.put(`{"package":{"name":"%s","version":"1.0.0","ecosystem":"npm"},"vulnerabilities":[{"id":"%s","summary":"%s","details":"%s",`+
			`"affected":[{"package":{"ecosystem":"npm","name":"%[1]s"},"ranges":[{"type":"SEMVER","events":[{"introduced":"0"},{"fixed":"1.0.1"}]}]}]}],`+
			`"groups":[{"ids":["%[2]s"],"max_severity":"%[5]s"}]}`,
			g.name(i), advisory(i), g.sentence("Flaw in the", 60), g.description(), gradeOf(i).score)
	})
	g.put("]}]}\n")
}

func writeCycloneDX(g *generator) {
	g.put(`{"bomFormat":"CycloneDX","specVersion":"1.6","version":1,"components":[`)
	g.list(g.count, ",", func(i int) {
		g.put(`{"bom-ref":"%s","type":"library","name":"%[1]s","version":"1.0.0","purl":"pkg:npm/%[1]s@1.0.0","licenses":[{"license":{"id":"MIT"}}]}`, g.name(i))
	})
	g.put("]}\n")
}

func writeSemgrep(g *generator) {
	g.put(`{"version":"1.0.0","results":[`)
	g.list(g.count, ",", func(i int) {
		name, line := g.name(i), g.line()
		g.put(`{"check_id":"go.bench.rule-%d","path":"%s","start":{"line":%d,"col":2},"end":{"line":%d,"col":40},`+
			`"extra":{"message":"%s","metadata":{"cwe":["CWE-89: SQL Injection"]},"severity":"%s","lines":%s}}`,
			i%200, g.file(), line, line+2, g.message(name), gradeOf(i).label, quote(g.code(name)))
	})
	g.put(`],"errors":[],"paths":{"scanned":[]}}` + "\n")
}

func writeBearer(g *generator) {
	g.put(`{"source":"Bearer","version":"v1.0.0","findings":[`)
	g.list(g.count, ",", func(i int) {
		line := g.line()
		g.put(`{"cwe_ids":["89"],"id":"go_bench_rule_%d","title":"%s","description":"%s","line_number":%d,"filename":"%s",`+
			`"sink":{"start":%[4]d,"end":%[6]d,"column":{"start":2,"end":40}},"code_extract":%s,"severity":"%s"}`,
			i%200, g.sentence("Unchecked input in the", 60), g.description(), line, g.file(), line+2, quote(g.code(g.name(i))), strings.ToLower(gradeOf(i).label))
	})
	g.put(`],"errors":[]}` + "\n")
}

// numbered returns code whose lines begin with their numbers.
func (g *generator) numbered(name string, line int, separator string) []byte {
	var out strings.Builder
	for i, text := range strings.Split(g.code(name), "\n") {
		fmt.Fprintf(&out, "%d%s%s\n", line+i, separator, text)
	}
	return quote(out.String())
}

// threeLabels serves tools that have no critical.
var threeLabels = [...]string{"HIGH", "MEDIUM", "LOW"}

func writeBandit(g *generator) {
	g.put(`{"errors":[],"generated_at":"2099-01-01T00:00:00Z","metrics":{"_totals":{}},"results":[`)
	g.list(g.count, ",", func(i int) {
		name, line := g.name(i), g.line()
		g.put(`{"code":%s,"col_offset":1,"filename":"./%s","issue_cwe":{"id":89},"issue_severity":"%s","issue_text":"%s",`+
			`"line_number":%d,"line_range":[%[5]d],"test_id":"B%d","test_name":"bench"}`,
			g.numbered(name, line, " "), g.file(), threeLabels[i%3], g.message(name), line+1, 600+i%60)
	})
	g.put("]}\n")
}

func writeGosec(g *generator) {
	g.put(`{"Golang errors":{},"Issues":[`)
	g.list(g.count, ",", func(i int) {
		name, line := g.name(i), g.line()
		g.put(`{"severity":"%s","cwe":{"id":"89"},"rule_id":"G%d","details":"%s","file":"%s","code":%s,"line":"%d","column":"2","nosec":false,"suppressions":null}`,
			threeLabels[i%3], 200+i%60, g.message(name), g.file(), g.numbered(name, line, ": "), line+1)
	})
	g.put(`],"Stats":{"files":%d,"found":%d},"GosecVersion":"1.0.0"}`+"\n", len(g.files), g.count)
}

func writeGitleaks(g *generator) {
	g.put("[")
	g.list(g.count, ",", func(i int) {
		g.put(`{"RuleID":"github-pat","Description":"A personal access token","StartLine":%d,"EndLine":%[1]d,"StartColumn":1,`+
			`"Match":"%s = %s","Secret":"%[3]s","File":"%s","Commit":""}`, g.line(), g.name(i), g.token(), g.file())
	})
	g.put("]\n")
}

func writeTruffleHog(g *generator) {
	g.list(g.count, "", func(int) {
		g.put(`{"SourceMetadata":{"Data":{"Filesystem":{"file":"%s","line":%d}}},"DetectorType":8,"DetectorName":"Github","Verified":false,`+
			`"Raw":"%s","RawV2":"","Redacted":"","ExtraData":null}`+"\n", g.file(), g.line(), g.token())
	})
}
