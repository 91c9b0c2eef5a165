package sbom

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/redact"
	"vaglio/internal/testkit/planted"
)

func contains(t *testing.T, doc Document, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if !strings.Contains(string(doc.JSON), part) {
			t.Errorf("%s is missing from %s", part, doc.JSON)
		}
	}
}

func TestKeepsComponentsGraphLicencesAndHashes(t *testing.T) {
	digest := strings.Repeat("0f", 32)
	raw := document(`"metadata":{"timestamp":"2024-05-01T12:00:00+02:00","tools":[{"name":"maker","version":"1"}],
		"component":{"bom-ref":"app","name":"app","components":[{"name":"module"}]}},
	"components":[{"bom-ref":"a","type":"framework","group":"@scope","name":"a","version":"1.0","purl":"pkg:npm/%40scope/a@1.0?arch=x64",
		"cpe":"cpe:2.3:a:\\@scope\\/a:a:1.0:*:*:*:*:*:*:*","hashes":[{"alg":"SHA-256","content":"` + digest + `"}],"licenses":[{"license":{"id":"MIT"}}],
		"externalReferences":[{"type":"vcs","url":"git@host.test:team/a.git"}],
		"properties":[{"name":"syft:location:0:path","value":"/web/package-lock.json"}],
		"components":[{"bom-ref":"b","group":"org.x","name":"b","purl":"pkg:maven/org.x/b","licenses":[{"expression":"MIT OR ISC"}],
			"evidence":{"occurrences":[{"location":"lib\\pom.xml"}]}}]}],
	"services":[{"bom-ref":"s","name":"api"}],
	"dependencies":[{"ref":"app","dependsOn":["a","s"]},{"ref":"a","dependsOn":["b"]}]`)
	want := []Component{
		{Name: "@scope/a", Version: "1.0", PURL: "pkg:npm/%40scope/a@1.0?arch=x64", Type: "framework", Licences: []string{"MIT"}, Paths: []string{"web/package-lock.json"}, HasParts: true},
		{Name: "org.x:b", PURL: "pkg:maven/org.x/b", Type: "library", Licences: []string{"MIT OR ISC"}, Paths: []string{"lib/pom.xml"}},
		{Name: "module", Type: "library"},
	}
	// The graph does not lead from one file into another.
	want[0].Places, want[1].Places, want[2].Places = map[string]Place{"web/package-lock.json": {Relation: "direct"}}, map[string]Place{"lib/pom.xml": {}}, map[string]Place{"": {}}
	for _, version := range specVersions {
		doc := sanitised(t, Options{}, "\ufeff"+strings.Replace(raw, "1.5", string(version), 1))
		if !reflect.DeepEqual(doc.Components, want) {
			t.Errorf("%s: got %+v", version, doc.Components)
		}
		contains(t, doc, digest, `"id":"MIT"`, `"name":"maker"`, "2024-05-01T10:00:00Z", "ssh://host.test/team/a.git", `a:\\@scope\\/a:a`,
			`[{"ref":"app","dependsOn":["a","s"]},{"ref":"a","dependsOn":["b"]}]`)
	}
}

func TestSloppyDocumentLosesNoComponent(t *testing.T) {
	doc := sanitised(t, Options{}, document(`"version":"x","serialNumber":"7","metadata":{"timestamp":"today"},"components":[
		{"bom-ref":"ref-1","name":"a\u0000`+"\xff"+`","version":1.10,"type":"Gadget","scope":"dev","supplier":"Team",
			"licenses":["mit",{"license":{"id":"Home-Made"}},{"expression":"A OR B"},{"license":"ISC"},{}],"hashes":[{"alg":"CRC","content":"1"}]},
		{"bom-ref":"ref-1","name":"`+strings.Repeat("é", 900)+`","externalReferences":[{"type":"?","url":"https://h.test/a b[1]"},{"url":"none"}]},
		{"name":"twin"},{"name":"twin"},null,{"purl":"pkg:npm/x@1"}],
		"components":{"name":"late"},
		"dependencies":[{"ref":"ref-1","dependsOn":["gone","ref-1","ref-1"]},{"ref":"ref-1"},{"ref":"gone"}]`))
	want := Component{Name: "a\ufffd\ufffd", Version: "1.10", Type: "library", Licences: []string{"MIT", "Home-Made", "A OR B", "ISC"}, Places: map[string]Place{"": {}}}
	if len(doc.Components) != 6 || !reflect.DeepEqual(doc.Components[0], want) || doc.Components[1].Name != strings.Repeat("é", 500) {
		t.Errorf("got %+v", doc.Components)
	}
}

func TestMergedDocumentsKeepTheirOwnGraphs(t *testing.T) {
	raw := document(`"metadata":{"component":{"bom-ref":"root","name":"§"}},"components":[{"bom-ref":"1","name":"§-lib"}],
		"dependencies":[{"ref":"root","dependsOn":["1"]}]`)
	doc := sanitised(t, Options{}, strings.ReplaceAll(raw, "§", "web"), strings.ReplaceAll(raw, "§", "api"))
	contains(t, doc, `[{"ref":"root","dependsOn":["1"]},{"ref":"ref-1","dependsOn":["ref-2"]}]`,
		`"ref-1","type":"library","name":"api"`, `"ref-2","type":"library","name":"api-lib"`)
	if len(doc.Components) != 2 {
		t.Errorf("got %+v", doc.Components)
	}
}

func TestTrivyLockFilesReachIndirectPackages(t *testing.T) {
	doc := sanitised(t, Options{}, document(`"components":[{"bom-ref":"a","name":"a"},{"bom-ref":"b","name":"b"},
		{"name":"c","properties":[{"name":"aquasecurity:trivy:FilePath","value":"lib/c.jar"}]},
		{"bom-ref":"lock","type":"application","name":"web/yarn.lock","properties":[{"name":"aquasecurity:trivy:Class","value":"lang-pkgs"}]}],
		"dependencies":[{"ref":"lock","dependsOn":["a"]},{"ref":"a","dependsOn":["b"]},{"ref":"b","dependsOn":["a"]}]`))
	if got := fmt.Sprint(doc.Components[0].Paths, doc.Components[1].Paths, doc.Components[2].Paths); got != "[web/yarn.lock] [web/yarn.lock] [lib/c.jar]" {
		t.Error(got)
	}
}

// everywhere returns a document with the value in every field that takes text.
func everywhere(value string) string {
	quoted, _ := json.Marshal(value)
	c := `{"bom-ref":§,"type":§,"name":§,"group":§,"version":§,"purl":§,"cpe":§,"description":§,"author":§,"publisher":§,"copyright":§,
		"supplier":{"name":§},"pedigree":{"notes":§},"hashes":[{"alg":"MD5","content":§}],"licenses":[{"license":{"name":§,"url":§}},{"expression":§}],
		"externalReferences":[{"type":§,"url":§,"comment":§}],"properties":[{"name":§,"value":§},{"name":"syft:metadata:x","value":§}],
		"evidence":{"occurrences":[{"location":§}]}}`
	return strings.ReplaceAll(document(`"metadata":{"tools":[{"name":§,"version":§}],"component":`+c+`},"components":[`+c+`],
		"services":[{"name":§,"endpoints":[§]}],"dependencies":[{"ref":§,"dependsOn":[§]}]`), "§", string(quoted))
}

func TestNoHostPathInAnyField(t *testing.T) {
	for _, path := range []string{
		"/home/someone/app/x", "/home/someone", "/srv/someone/x", `C:\Users\someone\x`, "c:/someone/x", `\\someone\share\x`, `\\?\D:\someone\x`,
		`C:\Users\Mr someone\x`, "file:///opt/someone/x", "FILE:/someone/x", "file://someone/share/x", "git+file:///someone/x", "~/someone/x",
		"built in /var/someone/x today", "PATH=/bin:/someone/bin", "cc -I/someone/include", "link:/someone/x", "path+file:///someone/x#1.0",
		"pkg:npm/a@file%3A%2Fsomeone%2Fx", "pkg:npm/a@1?download_url=file%3A%2F%2F%2Fsomeone%2Fx", "100% of %2Fsomeone%2Fx", "a@/someone/x",
	} {
		if doc := sanitised(t, Options{}, everywhere(path)); strings.Contains(string(doc.JSON), "someone") {
			t.Errorf("%s: %s", path, doc.JSON)
		}
		quoted, _ := json.Marshal(path)
		if _, err := Verify([]byte(document(`"unknown":[`+string(quoted)+`]`)), 0); !fault.Is(err, fault.ArtifactMismatch) {
			t.Errorf("Verify let %s pass: %v", path, err)
		}
	}
}

func TestLocationsBecomeProjectRelative(t *testing.T) {
	for _, c := range []struct{ root, location, want string }{
		{"/tmp/snap/", "/tmp/snap/web/go.mod", "web/go.mod"},
		{"/tmp/snap", "/home/web/app/go.mod", "home/web/app/go.mod"},
		{`C:\My Work`, `c:\my work\web\go.mod`, "web/go.mod"},
		{"/ci", "file:///ci/web/go.mod", "web/go.mod"},
		{"", `\web\go.mod`, "web/go.mod"},
		{"", "/home/someone/web/go.mod", "go.mod"},
		{"", "../../someone/go.mod", "go.mod"},
	} {
		quoted, _ := json.Marshal(c.location)
		doc := sanitised(t, Options{HostPaths: []string{c.root}},
			document(`"components":[{"name":"a","properties":[{"name":"syft:location:0:path","value":`+string(quoted)+`}]}]`))
		if got := doc.Components[0].Paths; len(got) != 1 || got[0] != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestNoSecretInAnyField(t *testing.T) {
	for _, secret := range planted.Secrets(1) {
		options := Options{}
		if secret.Unmarked {
			options.Redact = redact.New([]string{secret.Value}).Text
		}
		if doc := sanitised(t, options, everywhere(secret.Text)); strings.Contains(string(doc.JSON), secret.Value) {
			t.Errorf("%s: %s", secret.Kind, doc.JSON)
		}
		quoted, _ := json.Marshal(secret.Text)
		if _, err := Verify([]byte(document(`"unknown":`+string(quoted))), 0); !secret.Unmarked && !fault.Is(err, fault.ArtifactMismatch) {
			t.Errorf("Verify let a %s pass: %v", secret.Kind, err)
		}
	}
}

func TestCredentialsThatLookLikeNothingAreDropped(t *testing.T) {
	doc := sanitised(t, Options{}, strings.ReplaceAll(document(`"components":[{"name":"a","bom-ref":"pkg:npm/a@1?sig=§",
		"purl":"pkg:npm/a@1?sig=§&arch=x64&repository_url=https%3A%2F%2Fu%3A§%40h.test&download_url=https://h.test/a%3Fsig%3D§&vcs_url=https://§@h.test/a",
		"externalReferences":[{"url":"https://§@h.test/a?sig=§"}],
		"properties":[{"name":"deploy","value":"§"},{"name":"cdx:npm:authToken","value":"§"},
			{"name":"syft:metadata:resolved","value":"https://§@h.test/a.tgz?sig=§"}]}]`), "§", "plainword"))
	if strings.Contains(string(doc.JSON), "plainword") {
		t.Errorf("%s", doc.JSON)
	}
	contains(t, doc, `"pkg:npm/a@1?arch=x64"`, `"https://h.test/a"`, `"https://h.test/a.tgz"`)
}

func TestRandomTextsComeOutValidAndVerified(t *testing.T) {
	parts := []string{
		"/", `\`, "a", "home", " ", ":", "C:", "file:", "https://", "h.test", "@", "?", "arch=", "&", "#", "%2F", "%", "%25", "%00", "%ff", "\x00", "é",
		"pkg:npm/", "password=", `"`, "[", "..", "~", "\n", "ab12cd34", strings.Repeat("x", 990), "purl",
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 1500 {
		value := []string{"", "https://h.test", "pkg:npm/a"}[random.IntN(3)]
		for range 1 + random.IntN(8) {
			value += parts[random.IntN(len(parts))]
		}
		options := Options{HostPaths: []string{"/a"}, Redact: redact.New([]string{"ab12cd34"}).Text}
		if doc := sanitised(t, options, everywhere(value)); len(doc.Components) != 1 {
			t.Fatalf("%q: %+v", value, doc.Components)
		}
	}
}

func TestRefusals(t *testing.T) {
	const limit = 100_000
	for _, c := range []struct {
		raw  string
		code fault.Code
	}{
		{"", fault.SBOMInvalid},
		{"null", fault.SBOMInvalid},
		{"[]", fault.SBOMInvalid},
		{"<html>", fault.SBOMInvalid},
		{`{"spdxVersion":"SPDX-2.3"}`, fault.SBOMInvalid},
		{`{"bomFormat":"CycloneDX","specVersion":"2.0"}`, fault.SBOMInvalid},
		{document(`"components":[{"name":"a"`), fault.SBOMInvalid},
		{document(`"components":["a"]`), fault.SBOMInvalid},
		{document(`"components":[]`) + "{}", fault.SBOMInvalid},
		{document(`"x":` + strings.Repeat("[", 20_000)), fault.SBOMInvalid},
		{document(`"x":"` + strings.Repeat("a", limit) + `"`), fault.SBOMTooLarge},
		{document(`"components":[{}` + strings.Repeat(",{}", 12_000) + `]`), fault.SBOMTooLarge},
		{document(`"components":[{"licenses":[{}` + strings.Repeat(",{}", 12_000) + `]}]`), fault.SBOMTooLarge},
	} {
		_, err := Sanitise([][]byte{[]byte(c.raw)}, Options{MaxBytes: limit})
		if !fault.Is(err, c.code) || c.code == fault.SBOMTooLarge && !strings.Contains(err.Error(), "--max-sbom") {
			t.Errorf("%.60s: %v", c.raw, err)
		}
		if _, err := Verify([]byte(c.raw), limit); !fault.Is(err, fault.ArtifactMismatch) {
			t.Errorf("Verify %.60s: %v", c.raw, err)
		}
	}
	grows := document(`"components":[{}` + strings.Repeat(",{}", 5000) + `]`)
	if _, err := Sanitise([][]byte{[]byte(grows)}, Options{MaxBytes: limit}); !fault.Is(err, fault.SBOMTooLarge) {
		t.Errorf("output past the limit: %v", err)
	}
}

func TestAChainIsAShortestOneAndAvoidsDevelopment(t *testing.T) {
	doc := sanitised(t, Options{}, document(`"metadata":{"component":{"bom-ref":"app","name":"app"}},"components":[
		{"bom-ref":"deep","name":"deep","purl":"pkg:npm/deep"},{"bom-ref":"tool","name":"tool","purl":"pkg:npm/tool","scope":"excluded"},
		{"bom-ref":"top","name":"top","version":"1","purl":"pkg:npm/top"},{"bom-ref":"mid","name":"mid","version":"2","purl":"pkg:npm/mid"}],
		"dependencies":[{"ref":"app","dependsOn":["tool","top"]},{"ref":"tool","dependsOn":["deep"]},
		{"ref":"top","dependsOn":["mid"]},{"ref":"mid","dependsOn":["deep","top"]}]`))
	if deep := doc.Components[0].Places[""]; deep.Relation != "indirect" || !reflect.DeepEqual(deep.Via(), []string{"top@1", "mid@2"}) {
		t.Errorf("got %+v through %v", deep, deep.Via())
	}
}
