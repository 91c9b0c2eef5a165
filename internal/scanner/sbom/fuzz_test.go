package sbom_test

import (
	"errors"
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/sbom"
)

// An SBOM is refused with a code, or sanitised into one that the worker admits, with the same components.
func FuzzSanitise(f *testing.F) {
	f.Add([]byte(`{"bomFormat": "CycloneDX", "specVersion": "1.5", "metadata": {"tools": [{"name": "maker"}], "component": {"bom-ref": "app", "type": "file", "name": "/home/ci/shop"}},
		"components": [{"bom-ref": "a", "type": "library", "group": "@s", "name": "a", "version": "1.0.0", "scope": "excluded",
			"purl": "pkg:npm/%40s/a@1.0.0?download_url=https://example.test/a.tgz", "licenses": [{"license": {"id": "MIT"}}, {"expression": "MIT OR ISC"}],
			"hashes": [{"alg": "MD5", "content": "00"}], "externalReferences": [{"type": "vcs", "url": "file:///home/ci/shop/a"}],
			"properties": [{"name": "syft:location:0:path", "value": "/home/ci/shop/package-lock.json"}], "components": [{"bom-ref": "b", "name": "b"}]}],
		"services": [{"bom-ref": "s", "name": "api", "endpoints": ["https://example.test/v1"]}],
		"dependencies": [{"ref": "app", "dependsOn": ["a"]}, {"ref": "a", "dependsOn": ["b", "a"]}]}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		sanitised, err := sbom.Sanitise([][]byte{raw}, sbom.Options{})
		if err != nil {
			if _, coded := errors.AsType[*fault.Error](err); !coded {
				t.Fatalf("an error without a code: %v", err)
			}
			return
		}
		if admitted, err := sbom.Verify(sanitised.JSON, 0); err != nil || len(admitted.Components) != len(sanitised.Components) {
			t.Errorf("%d components of %d were admitted from %s: %v", len(admitted.Components), len(sanitised.Components), sanitised.JSON, err)
		}
	})
}
