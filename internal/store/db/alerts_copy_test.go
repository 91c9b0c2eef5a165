package db

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"vaglio/internal/testkit/pgtest"
)

// Each alert has one more field filled in than the one before, so a column that is forgotten or swapped with another shows.
func TestCopiedAlertsAreReadBackAsTheyWere(t *testing.T) {
	alert := Alert{FirstSeenAt: time.UnixMicro(0), Scanners: []string{}, Targets: []string{}, Members: []byte{}}
	fields := reflect.ValueOf(&alert).Elem()
	var want []*Alert
	for i := range fields.NumField() {
		field, name, at := fields.Field(i), fields.Type().Field(i).Name, time.UnixMicro(1_800_000_000_000_000+int64(i))
		for _, sample := range []any{true, at, &at, new(int64(i)), []string{name, "é"}, []byte(name), [16]byte{}} {
			if reflect.TypeOf(sample) == field.Type() {
				field.Set(reflect.ValueOf(sample))
			}
		}
		if field.CanInt() {
			field.SetInt(int64(-i))
		} else if field.Kind() == reflect.String {
			field.SetString(name)
		}
		if alert.ID, alert.Identity = int64(i+1), [16]byte{byte(i + 1)}; field.IsZero() {
			t.Fatalf("the test has no value for %s", name)
		}
		want = append(want, new(alert))
	}
	tx, err := pgtest.Pool(t).Begin(t.Context())
	check(t, err)
	defer func() { check(t, tx.Rollback(t.Context())) }()
	check(t, New(tx).AlertsCopy(t.Context(), slices.Values(want)))
	for _, stored := range want {
		got, err := New(tx).AlertsByID(t.Context(), []int64{stored.ID})
		if err != nil || !reflect.DeepEqual(got, []Alert{*stored}) {
			t.Fatalf("stored %+v\nread %+v, %v", *stored, got, err)
		}
	}
}
