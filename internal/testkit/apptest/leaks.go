package apptest

import (
	"fmt"
	"os"
	"testing"

	"go.uber.org/goleak"

	"vaglio/internal/testkit/pgtest"
)

// MainWithoutLeaks is pgtest.Main that also fails if the tests leave a goroutine behind.
func MainWithoutLeaks(m *testing.M) {
	before := goleak.IgnoreCurrent()
	code := m.Run()
	err := pgtest.Stop()
	if err == nil && code == 0 {
		// The signal loop belongs to the testing package's fuzzer.
		err = goleak.Find(before, goleak.IgnoreAnyFunction("os/signal.NotifyContext.func1"))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}
