package sbom

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	_ "github.com/CycloneDX/cyclonedx-go" // Its module holds the schemas.
	"github.com/santhosh-tekuri/jsonschema/v6"
)

var schema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/CycloneDX/cyclonedx-go").Output() //nolint:noctx // Shared by all tests.
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	const base = "http://cyclonedx.org/schema/"
	for _, name := range []string{"bom-1.6.schema.json", "spdx.schema.json", "jsf-0.82.schemax.json"} {
		data, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), "schema", name))
		if err != nil {
			return nil, err
		}
		parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		if err := compiler.AddResource(base+strings.Replace(name, "schemax", "schema", 1), parsed); err != nil {
			return nil, err
		}
	}
	return compiler.Compile(base + "bom-1.6.schema.json")
})

// sanitised returns the merged documents, checked against the schema and by Verify.
func sanitised(t *testing.T, options Options, raws ...string) Document {
	t.Helper()
	var inputs [][]byte
	for _, raw := range raws {
		inputs = append(inputs, []byte(raw))
	}
	doc, err := Sanitise(inputs, options)
	if err != nil {
		t.Fatal(err)
	}
	validator, err := schema()
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(doc.JSON))
	if err != nil {
		t.Fatal(err)
	}
	if err := validator.Validate(parsed); err != nil {
		t.Fatalf("%v\n%.3000s", err, doc.JSON)
	}
	published := slices.Clone(doc.Components)
	for i := range published {
		published[i].Original = nil
	}
	if again, err := Verify(doc.JSON, options.MaxBytes); err != nil || !reflect.DeepEqual(again.Components, published) {
		t.Fatalf("Verify disagrees: %v\n%.3000s", err, doc.JSON)
	}
	return doc
}

func document(body string) string {
	return `{"bomFormat":"CycloneDX","specVersion":"1.5",` + body + `}`
}

func TestEveryKnownValueIsInTheSchema(t *testing.T) {
	var components []string
	for field, values := range map[string]vocabulary{
		`"type":"§"`: componentTypes, `"scope":"§"`: scopes, `"licenses":[{"license":{"id":"§"}}]`: licenceIDs,
		`"hashes":[{"alg":"§","content":"` + strings.Repeat("ab", 32) + `"}]`: hashAlgorithms,
		`"externalReferences":[{"type":"§","url":"https://host.test"}]`:       referenceTypes,
	} {
		for _, value := range values {
			components = append(components, `{"name":"a",`+strings.Replace(field, "§", value, 1)+`}`)
		}
	}
	sanitised(t, Options{}, document(`"components":[`+strings.Join(components, ",")+`]`))
}
