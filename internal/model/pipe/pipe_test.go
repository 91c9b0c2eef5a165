package pipe_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"vaglio/internal/model/pipe"
)

func TestReadAheadGivesAllTheBytesAndThenTheSourcesEnd(t *testing.T) {
	content := strings.Repeat("0123456789", 100_000)
	for _, end := range []error{io.EOF, io.ErrUnexpectedEOF} {
		reader := pipe.ReadAhead(t.Context(), io.MultiReader(iotest.HalfReader(strings.NewReader(content)), iotest.ErrReader(end)))
		var got bytes.Buffer
		_, err := got.ReadFrom(reader)
		if broken := !errors.Is(end, io.EOF); got.String() != content || errors.Is(err, end) != broken || errors.Is(reader.Close(), end) != broken {
			t.Errorf("ending with %v: %d bytes, %v", end, got.Len(), err)
		}
	}
}

func TestClosingStopsTheProducerWithoutAnError(t *testing.T) {
	stopped := false
	reader := pipe.Produce(t.Context(), func(_ context.Context, send func([]byte) error) (err error) {
		for err == nil {
			err = send([]byte("more"))
		}
		stopped = true
		return err
	})
	if err := reader.Close(); err != nil || !stopped {
		t.Errorf("got %v, stopped %v", err, stopped)
	}
}

func TestACancelledProducerNeverLooksFinished(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	reader := pipe.ReadAhead(ctx, iotest.OneByteReader(bytes.NewReader(make([]byte, 100<<20))))
	defer reader.Close()
	if _, err := io.Copy(io.Discard, reader); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestARelayUsesItemsInOrderUntilOneFails(t *testing.T) {
	for _, failAt := range []int{3, 1500, 4999, 5000} {
		used := 0
		relay := pipe.Relay[int]{Use: func(item *int) error {
			if *item != used {
				t.Errorf("item %d came as number %d", *item, used)
			}
			if used++; *item == failAt {
				return io.ErrShortWrite
			}
			return nil
		}}
		for item := 0; item < 5000 && relay.Pass(&item, 1) == nil; {
			item++
		}
		if err := relay.Finish(); used != min(failAt+1, 5000) || (err != nil) != (failAt < 5000) {
			t.Errorf("failing at %d: %d used, %v", failAt, used, err)
		}
	}
}
