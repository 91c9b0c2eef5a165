// Package storedjson pins the JSON that a release stored. Such JSON is read into today's structs,
// where a renamed field would come back empty without any error.
package storedjson

import (
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"
)

// Opens fails the test unless a T takes all of the released JSON and writes each value back under the same name.
// T may have gained fields. The sample should set every field to something other than its zero value.
func Opens[T any](t testing.TB, released string) {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(released), &value, json.RejectUnknownMembers(true)); err != nil {
		t.Errorf("%T no longer reads what the release stored: %v", value, err)
		return
	}
	written, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	if !contains(parse(t, written), parse(t, []byte(released))) {
		t.Errorf("%T read\n%s\nand wrote\n%s", value, released, written)
	}
}

func parse(t testing.TB, text []byte) (value any) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// contains reports whether whole equals part, apart from further keys in its objects.
func contains(whole, part any) bool {
	switch part := part.(type) {
	case map[string]any:
		object, _ := whole.(map[string]any)
		for key, value := range part {
			if !contains(object[key], value) {
				return false
			}
		}
		return true
	case []any:
		list, _ := whole.([]any)
		if len(list) != len(part) {
			return false
		}
		for i := range part {
			if !contains(list[i], part[i]) {
				return false
			}
		}
		return true
	}
	return reflect.DeepEqual(whole, part)
}
