package release

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"vaglio/test/harness"
)

const mostDifferencesShown = 40

// advisorURL matches the address of the mock Advisor, which has another port in every run.
var advisorURL = regexp.MustCompile(`http://127\.0\.0\.1:\d+/v1`)

// answer is what the API said to one GET request.
type answer struct {
	// As is the holder of the token that asked.
	As      string `json:"as"`
	Request string `json:"request"`
	// ChangedByWaitingJobs says that the release itself answers differently once the waiting jobs have run.
	ChangedByWaitingJobs bool `json:"changed_by_waiting_jobs,omitempty"`
	// Body is decoded JSON. A CSV or JSONL export is a list of objects, and a refusal its status and code.
	Body any `json:"body"`
}

func (in *instance) ask(t *testing.T, holder, request string) any {
	t.Helper()
	var reply bytes.Buffer
	err := in.as(holder).Call(http.MethodGet, request, nil, &reply)
	if problem, ok := errors.AsType[*harness.Problem](err); ok {
		return object{"refused": fmt.Sprint(problem.Status, " ", problem.Code)}
	}
	check(t, err)
	text := advisorURL.ReplaceAllString(reply.String(), "http://advisor.test/v1")
	switch {
	case strings.Contains(request, "format=csv"):
		return csvRows(t, text)
	case strings.Contains(request, "format=jsonl"):
		text = "[" + strings.ReplaceAll(strings.TrimSpace(text), "\n", ",") + "]"
	}
	var body any
	check(t, json.Unmarshal([]byte(text), &body))
	return body
}

func csvRows(t *testing.T, text string) []any {
	t.Helper()
	lines, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(text, "\ufeff"))).ReadAll()
	check(t, err)
	rows := []any{}
	for _, line := range lines[1:] {
		row := object{}
		for i, column := range lines[0] {
			row[column] = line[i]
		}
		rows = append(rows, row)
	}
	return rows
}

// compare asks every request again, and reports each difference that is not meant.
func (in *instance) compare(t *testing.T, released []answer) {
	if len(released) == 0 {
		t.Fatal("there is nothing to compare")
	}
	count := 0
	for _, want := range released {
		for _, d := range differences("", want.Body, in.ask(t, want.As, want.Request)) {
			if isMeant(want.Request, d.field) {
				continue
			}
			if count++; count <= mostDifferencesShown {
				t.Errorf("GET %s as %s: %s %s", want.Request, want.As, d.field, d.how)
			}
		}
	}
	if count > mostDifferencesShown {
		t.Errorf("and %d more differences", count-mostDifferencesShown)
	}
}

func isMeant(request, field string) bool {
	matches := func(pattern, text string) bool { return regexp.MustCompile(`^(?:` + pattern + `)$`).MatchString(text) }
	for _, m := range meant {
		if matches(m.request, request) && matches(m.field, field) {
			return true
		}
	}
	return false
}

type difference struct{ field, how string }

// differences lists where today's value departs from the released one.
// An object may gain keys. A list must keep its length and order.
func differences(field string, released, today any) (found []difference) {
	releasedObject, wasObject := released.(object)
	todayObject, isObject := today.(object)
	releasedList, wasList := released.([]any)
	todayList, isList := today.([]any)
	switch {
	case wasObject && isObject:
		for _, key := range slices.Sorted(maps.Keys(releasedObject)) {
			inner := strings.TrimPrefix(field+"."+key, ".")
			if value, present := todayObject[key]; present {
				found = append(found, differences(inner, releasedObject[key], value)...)
			} else {
				found = append(found, difference{inner, fmt.Sprintf("was %s and is missing from %s", brief(releasedObject[key]), brief(today))})
			}
		}
	case wasList && isList && len(releasedList) == len(todayList):
		for i := range releasedList {
			found = append(found, differences(fmt.Sprintf("%s[%d]", field, i), releasedList[i], todayList[i])...)
		}
	case wasList && isList:
		found = []difference{{field, fmt.Sprintf("had %d items and has %d: %s", len(releasedList), len(todayList), brief(today))}}
	case wasObject || wasList || released != today:
		found = []difference{{field, fmt.Sprintf("was %s and is %s", brief(released), brief(today))}}
	}
	return found
}

func brief(value any) string {
	text, _ := json.Marshal(value) // It was decoded from JSON.
	return fmt.Sprintf("%.200s", text)
}

func TestOnlyAddedKeysAreNoDifference(t *testing.T) {
	const released = `{"id": 1, "error": null, "items": [{"state": "open"}]}`
	for today, want := range map[string][]string{
		`{"id": 1, "error": null, "items": [{"state": "open", "owner": "x"}], "more": []}`: nil,
		`{"id": "1", "error": {}, "items": [{"state": "fixed"}]}`:                          {"error", "id", "items[0].state"},
		`{"id": 1, "items": [{"status": "open"}]}`:                                         {"error", "items[0].state"},
		`{"id": 1, "error": null, "items": [{"state": "open"}, {}]}`:                       {"items"},
		`{"id": 1, "error": null, "items": {"state": "open"}}`:                             {"items"},
	} {
		var before, after any
		check(t, errors.Join(json.Unmarshal([]byte(released), &before), json.Unmarshal([]byte(today), &after)))
		var fields []string
		for _, d := range differences("", before, after) {
			fields = append(fields, d.field)
		}
		if !slices.Equal(fields, want) {
			t.Errorf("%s differs in %q, want %q", today, fields, want)
		}
	}
}
