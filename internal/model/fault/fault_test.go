package fault_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/fault"
)

func TestTheManualListsEveryCodeWithItsStatus(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/errors.md")
	if err != nil {
		t.Fatal(err)
	}
	listed := regexp.MustCompile("(?m)^\\| `\\w+` \\| \\d+").FindAllString(string(manual), -1)
	for _, code := range fault.Codes() {
		row := fmt.Sprintf("| `%s` | %d", code, code.Kind().Status())
		if at := slices.Index(listed, row); at >= 0 {
			listed = slices.Delete(listed, at, at+1)
		} else {
			t.Errorf("docs/errors.md lacks %s", row)
		}
	}
	if len(listed) > 0 {
		t.Errorf("docs/errors.md has too many: %q", listed)
	}
}

func TestAnErrorWithoutACodeShowsNothingOfItself(t *testing.T) {
	cause := errors.New("password authentication failed")
	if shown := fault.From(cause); shown.Code != fault.Internal || strings.Contains(shown.Detail, "password") || !errors.Is(shown, cause) {
		t.Errorf("got %+v", shown)
	}
	if wrapped := fmt.Errorf("reading: %w", fault.NotFound.New("Gone.")); fault.From(wrapped).Detail != "Gone." || !fault.Is(wrapped, fault.NotFound) {
		t.Errorf("got %+v", fault.From(wrapped))
	}
}

type sqlError string

func (e sqlError) Error() string    { return "could not extend file" }
func (e sqlError) SQLState() string { return string(e) }

func TestAFullDatabaseDiskIsNamed(t *testing.T) {
	if full, other := fault.From(fmt.Errorf("storing: %w", sqlError("53100"))), fault.From(sqlError("23505")); full.Code != fault.Unavailable || other.Code != fault.Internal {
		t.Errorf("got %s and %s", full.Code, other.Code)
	}
	if !fault.NeedsOperator(sqlError("53100")) || fault.NeedsOperator(fault.SpoolFull.New("Wait.")) {
		t.Error("the operator is told of the wrong one")
	}
}
