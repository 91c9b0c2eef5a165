package report_test

import (
	"fmt"
	"strings"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/report"
)

func expectTarget(t *testing.T, text, want string) {
	t.Helper()
	if got := read(t, text).Coverage[0].Target; got != want {
		t.Errorf("got %q, want %q, from %s", got, want, text)
	}
}

func TestAnImageIsNamedTheSameInEveryBuildAndFormat(t *testing.T) {
	digest := "sha256:" + strings.Repeat("4f", 32)
	for _, c := range []struct{ given, tag, want string }{
		{"registry.example.org/api:1", "", "registry.example.org/api"},
		{"registry.example.org:5000/team/api@" + digest, "", "registry.example.org:5000/team/api"},
		{"123456789012.registry.example.org/api:2@" + digest, "other:2", "123456789012.registry.example.org/api"},
		{"docker.io/library/alpine:3.21", "", "alpine"},
		{"registry:team/api:1", "", "team/api"},
		{"registry:2", "", "registry"},
		{"localhost:32768/api", "", "localhost/api"},
		{"ci/api-3f9a2c1:latest", "", "ci/api"},
		{"api-build-17", "", "api"},
		{"node-18", "", "node-18"},
		{digest, "team/api:7", "team/api"},
		{digest, "", "image"},
		{"out/api-1.2.tar", "team/api:1.2", "team/api"},
		{"/tmp/x81/api-1.2.tar.gz", "", "api"},
		{"docker-archive:/tmp/tmp.Zq81xA", "", "image"},
		{"user:invented@registry.example.org/api", "", "image"},
	} {
		expectTarget(t, fmt.Sprintf(`{"SchemaVersion":2,"ArtifactName":%q,"ArtifactType":"container_image","Metadata":{"RepoTags":[%q]}}`, c.given, c.tag), c.want)
		expectTarget(t, fmt.Sprintf(`{"matches":[],"source":{"type":"image","target":{"userInput":%q,"tags":[%q]}}}`, c.given, c.tag), c.want)
		expectTarget(t, sarif("Trivy", "", "", fmt.Sprintf(`"properties":{"imageName":%q,"repoTags":[%q]}`, c.given, c.tag)), c.want)
		expectTarget(t, fmt.Sprintf(`{"bomFormat":"CycloneDX","specVersion":"1.6","metadata":{"component":{"type":"container","name":%q,
			"properties":[{"name":"aquasecurity:trivy:RepoTag","value":%q}]}}}`, c.given, c.tag), c.want)
	}
	expectTarget(t, sarif("Grype", "", located("CVE-2099-1", "A vulnerability in apk package: z, version 1 was found in image team/api:3 at: /lib", "a", "")), "team/api")
	expectTarget(t, `{"results":[],"experimental_config":{},"image_metadata":{"os":"Alpine"}}`, "image")
	expectTarget(t, `{"results":[{"source":{"path":"team/api:3","type":"docker"},"packages":[]}]}`, "team/api")
}

func TestAFolderIsNoTarget(t *testing.T) {
	expectTarget(t, `{"SchemaVersion":2,"ArtifactName":"builds/81/shop","ArtifactType":"filesystem"}`, "")
	expectTarget(t, `{"matches":[],"source":{"type":"directory","target":"/builds/81/shop"}}`, "")
	expectTarget(t, `{"results":[{"source":{"path":"/a/go.mod","type":"lockfile"},"packages":[]}]}`, "")
}

func TestASARIFCategoryEndsAtTheLastSlash(t *testing.T) {
	for id, want := range map[string]string{
		"/language:python/":                  "language:python",
		"nightly/ubuntu-24.04/2031-02-01":    "nightly/ubuntu-24.04",
		"only-a-run":                         "",
		"api-3f9a2c1d/":                      "api",
		"scan/2031-02-01T10:00:00Z/8812734/": "scan",
		"api-v1.2.3-rc.1-linux/":             "api-linux",
		"a, b/":                              "a b",
	} {
		expectTarget(t, sarif("Tool", "", "", fmt.Sprintf(`"automationDetails":{"id":%q}`, id)), want)
	}
}

func TestAnSBOMAlwaysHasATarget(t *testing.T) {
	for subject, want := range map[string]string{
		`{}`: "sbom",
		`{"type":"application","group":"org.example","name":"shop","version":"1.0"}`: "sbom:org.example/shop",
		`{"type":"file","name":"."}`:                     "sbom",
		`{"type":"file","name":"./services/api"}`:        "sbom:services/api",
		`{"type":"file","name":"/builds/x1/shop"}`:       "sbom",
		`{"type":"file","name":"tmp.Zq81xA/shop"}`:       "sbom",
		`{"type":"file","name":"target/shop-1.4.2.jar"}`: "sbom:target/shop.jar",
	} {
		expectTarget(t, `{"bomFormat":"CycloneDX","specVersion":"1.6","metadata":{"component":`+subject+`}}`, want)
	}
}

func TestOneScannersTargetsAreJoinedInOrder(t *testing.T) {
	for want, targets := range map[string][]string{"": {"", ""}, "api, worker": {"worker", "api, worker"}, "api, repository": {"", "api"}} {
		var rows []finding.Coverage
		for _, target := range targets {
			rows = append(rows, finding.Coverage{Scanner: "trivy", Target: target})
		}
		if got := report.MergeCoverage(rows)[0].Target; got != want {
			t.Errorf("%q gave %q", targets, got)
		}
	}
}

func TestOnlyCodeQLsLineHashIsTaken(t *testing.T) {
	const result = `{"ruleId":"r","message":{"text":"m"},"partialFingerprints":{"primaryLocationLineHash":"9cbc:1","primaryLocationStartColumnFingerprint":"4"}}`
	for tool, want := range map[string]string{"CodeQL": "9cbc:1@4", "Other": ""} {
		if got := read(t, sarif(tool, "", result)).Drafts[0].ToolLineHash; got != want {
			t.Errorf("%s gave %q", tool, got)
		}
	}
}
