// Package heap fits the garbage collector to a server that is mostly tiny and now and then very large.
package heap

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// room is the least garbage between two collections. Go's default is as little as is live, a few megabytes.
	room = 48 << 20
	// Go's default would let a large heap double. It grows by half, and by less, down to a fifth, to stay within budget.
	budget    = 256 << 20
	idleAfter = 5 * time.Second
)

// Pace tunes the collector after each collection, and returns memory to the system whenever the
// process has gone quiet, until ctx ends. An operator's GOGC turns it off.
func Pace(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	tune(struct{}{})
	unmapProgram()
	var allocated, released uint64
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(idleAfter):
		}
		before := allocated
		allocated = read("/gc/heap/allocs:bytes")
		if quiet := allocated-before < 1<<20; quiet && allocated-released > 4<<20 {
			debug.FreeOSMemory()
			if released == 0 {
				unmapProgram()
			}
			released = allocated
		}
	}
}

func tune(struct{}) {
	// The percentage applies to the live heap and to roots of about this size.
	const roots = 4 << 20
	live := int64(read("/gc/heap/live:bytes")) + roots
	debug.SetGCPercent(int(100 * max(room, min(live/2, budget-live), live/5) / live))
	runtime.AddCleanup(new(*byte), tune, struct{}{}) // The next collection frees it.
}

func read(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
