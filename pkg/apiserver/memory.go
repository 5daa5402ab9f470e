package apiserver

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"time"
)

const (
	// containerMemoryVariable is the container's memory limit in bytes, which the chart sets.
	containerMemoryVariable = "CONTAINER_MEMORY_LIMIT"
	// goMemoryPercent leaves room for the binary's own pages, and for allocations that outrun the garbage collector.
	goMemoryPercent = 85
)

// limitMemory sets Go's soft memory limit from the container's limit, unless GOMEMLIMIT is set.
func limitMemory() error {
	text := os.Getenv(containerMemoryVariable)
	if text == "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	limit, err := strconv.ParseInt(text, 10, 64)
	if err != nil || limit <= 0 {
		return fmt.Errorf("%s must be a positive number of bytes, not %q", containerMemoryVariable, text)
	}
	debug.SetMemoryLimit(limit / 100 * goMemoryPercent)
	return nil
}

const (
	restingGCPercent = 50
	// The server counts as busy for busyTime after it allocates busyBytes within a second. A metrics scrape allocates far less.
	busyBytes = 8 << 20
	busyTime  = 30 * time.Second
)

// shrinkHeapAtRest lowers GOGC while the server is idle, until the context ends. Setting GOGC turns it off.
// An empty replica has to stay under 100 MiB (the target of hack/bench). With Go's default it does not, because the
// heap doubles between collections. A busy server keeps the default, because frequent collections would cost it CPU.
func shrinkHeapAtRest(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual, resting := debug.SetGCPercent(restingGCPercent), true
	defer debug.SetGCPercent(usual)
	var busyAt time.Time
	for allocated, seconds := allocatedBytes(), time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-seconds:
		}
		before := allocated
		if allocated = allocatedBytes(); allocated-before >= busyBytes {
			busyAt = time.Now()
		}
		// SetGCPercent stops the world, so it is called only for a change.
		switch busy := time.Since(busyAt) < busyTime; {
		case busy && resting:
			resting = false
			debug.SetGCPercent(usual)
		case !busy && !resting:
			resting = true
			debug.SetGCPercent(restingGCPercent)
		}
	}
}

func allocatedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
