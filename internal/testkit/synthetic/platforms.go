package synthetic

import (
	"fmt"
	"strings"
)

// CycloneDXXML stands in place of a format's name for CycloneDX in its XML form.
const CycloneDXXML = "cyclonedx-xml"

func writeCycloneDXXML(g *generator) {
	g.put(`<?xml version="1.0"?>` + "\n" + `<bom xmlns="http://cyclonedx.org/schema/bom/1.6" version="1"><components>`)
	g.list(g.count, "\n", func(i int) {
		g.put(`<component bom-ref="%s" type="library"><name>%[1]s</name><version>1.0.0</version>`+
			`<licenses><license><id>MIT</id></license></licenses><purl>pkg:npm/%[1]s@1.0.0</purl></component>`, g.name(i))
	})
	g.put("</components></bom>\n")
}

func writeSPDX(g *generator) {
	g.put(`{"spdxVersion":"SPDX-2.3","SPDXID":"SPDXRef-DOCUMENT","name":"bench","packages":[`)
	g.list(g.count, ",", func(i int) {
		g.put(`{"SPDXID":"SPDXRef-%d","name":"%s","versionInfo":"1.0.0","downloadLocation":"NOASSERTION","licenseDeclared":"MIT",`+
			`"externalRefs":[{"referenceCategory":"PACKAGE-MANAGER","referenceType":"purl","referenceLocator":"pkg:npm/%[2]s@1.0.0"}]}`, i, g.name(i))
	})
	g.put("]}\n")
}

func writeGitLab(g *generator) {
	g.put(`{"version":"15.0.0","vulnerabilities":[`)
	g.list(g.count, ",", func(i int) {
		name := g.name(i)
		g.put(`{"id":"%064x","name":"%s","description":"%s","severity":"%s","location":{"file":"%s","start_line":%d},`+
			`"identifiers":[{"type":"semgrep_id","name":"rule-%d","value":"rule-%[7]d"},{"type":"cwe","name":"CWE-89","value":"89"}]}`,
			i, g.message(name), g.description(), gradeOf(i).label, g.file(), g.line(), i%200)
	})
	g.put(`],"scan":{"scanner":{"id":"semgrep","version":"1.0.0"},"type":"sast","status":"success"}}` + "\n")
}

func writeSnyk(g *generator) {
	g.put(`{"vulnerabilities":[`)
	g.list(g.count, ",", func(i int) {
		g.put(`{"id":"SNYK-JS-BENCH-%d","title":"%s","description":"%s","severity":"%s","cvssScore":%s,"identifiers":{"CVE":["%s"],"CWE":["CWE-79"]},`+
			`"fixedIn":["1.0.1"],"language":"js","packageManager":"npm","packageName":"%s","name":"%[7]s","version":"1.0.0","from":["bench@1.0.0","%[7]s@1.0.0"]}`,
			i%200, g.sentence("Flaw in the", 60), g.description(), strings.ToLower(gradeOf(i).label), gradeOf(i).score, advisory(i), g.name(i))
	})
	g.put(`],"ok":false,"dependencyCount":%d,"displayTargetFile":"package-lock.json"}`+"\n", g.count)
}

func writeNPMAudit(g *generator) {
	g.put(`{"auditReportVersion":2,"vulnerabilities":{`)
	g.list(g.count, ",", func(i int) {
		g.put(`"%s":{"name":"%[1]s","severity":"%s","isDirect":false,"via":[{"source":%d,"name":"%[1]s","dependency":"%[1]s","title":"%[4]s",`+
			`"url":"https://example.org/advisories/GHSA-2222-3333-%04[3]d","severity":"%[2]s","cwe":["CWE-79"],"cvss":{"score":%[5]s},"range":"<1.0.1"}],`+
			`"effects":[],"range":"<1.0.1","nodes":["node_modules/%[1]s"],"fixAvailable":true}`,
			g.name(i), strings.ToLower(gradeOf(i).label), i%200, g.sentence("Flaw in the", 60), gradeOf(i).score)
	})
	g.put("}}\n")
}

func writeDependencyCheck(g *generator) {
	g.put(`{"reportSchema":"1.1","scanInfo":{"engineVersion":"12.0.0"},"dependencies":[`)
	g.list(g.count, ",", func(i int) {
		g.put(`{"fileName":"%s-1.0.0.jar","filePath":"lib/%[1]s-1.0.0.jar","sha256":"%064[2]x","packages":[{"id":"pkg:maven/org.bench/%[1]s@1.0.0"}],`+
			`"vulnerabilities":[{"source":"NVD","name":"%[3]s","severity":"%s","cvssv3":{"baseScore":%s},"cwes":["CWE-79"],"description":"%s"}]}`,
			g.name(i), i, advisory(i), gradeOf(i).label, gradeOf(i).score, g.description())
	})
	g.put("]}\n")
}

func writeZAP(g *generator) {
	const instancesPerAlert = 250
	g.put(`{"@programName":"ZAP","@version":"2.16.1","site":[{"@name":"https://shop.example.org","alerts":[`)
	g.list((g.count+instancesPerAlert-1)/instancesPerAlert, ",", func(alert int) {
		g.put(`{"pluginid":"%d","name":"%s","riskcode":"%d","confidence":"2","desc":"<p>%s</p>","cweid":"79","instances":[`,
			10000+alert, g.sentence("Flaw in the", 40), alert%4, g.description())
		g.list(min(instancesPerAlert, g.count-alert*instancesPerAlert), ",", func(i int) {
			g.put(`{"uri":"https://shop.example.org/%s/%d?q=%s","method":"GET","param":"q","attack":"","evidence":"%s","otherinfo":"%s"}`,
				g.word(), i, g.word(), g.sentence("Error in the", 40), g.sentence("The page shows the", 150))
		})
		g.put("]}")
	})
	g.put("]}]}\n")
}

func writeCheckov(g *generator) {
	g.put(`{"check_type":"terraform","results":{"failed_checks":[`)
	g.list(g.count, ",", func(i int) {
		name, line := g.name(i), g.line()
		var code []string
		for n, text := range strings.Split(g.code(name), "\n") {
			code = append(code, fmt.Sprintf("[%d,%s]", line+n, quote(text+"\n")))
		}
		g.put(`{"check_id":"CKV_BENCH_%d","check_name":"%s","check_result":{"result":"FAILED"},"code_block":[%s],"file_path":"/%s","repo_file_path":"/%[4]s",`+
			`"file_line_range":[%d,%d],"resource":"bucket.%s","severity":"%s"}`,
			i%200, g.sentence("Ensure that the", 80), strings.Join(code, ","), g.file(), line, line+2, name, gradeOf(i).label)
	})
	g.put(`]},"summary":{"failed":%d,"parsing_errors":0,"checkov_version":"3.0.0"}}`+"\n", g.count)
}

func writeGovulncheck(g *generator) {
	g.put(`{"config":{"protocol_version":"v1.0.0","scanner_name":"govulncheck","scan_level":"symbol"}}` + "\n")
	g.list(min(g.count, 200), "", func(i int) {
		g.put(`{"osv":{"id":"GO-2099-%04d","aliases":["%s"],"summary":"%s","details":"%s"}}`+"\n", i, advisory(i), g.sentence("Flaw in the", 60), g.description())
	})
	g.list(g.count, "", func(i int) {
		g.put(`{"finding":{"osv":"GO-2099-%04d","fixed_version":"v1.0.1","trace":[{"module":"example.org/%s","version":"v1.0.0","package":"example.org/%[2]s","function":"Parse"},`+
			`{"module":"example.org/bench","package":"example.org/bench","function":"main","position":{"filename":"%s","offset":1,"line":%d,"column":2}}]}}`+"\n",
			i%200, g.name(i), g.file(), g.line())
	})
}
