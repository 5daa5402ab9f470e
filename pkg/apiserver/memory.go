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
	// goMemoryPercent leaves the rest for the program's own pages, and for a burst that outruns the collector.
	goMemoryPercent = 85
)

// limitMemory has Go collect garbage sooner near the container's limit, instead of letting the heap double. GOMEMLIMIT wins over it.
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
	// The server is busy for busyTime after a second in which it has allocated busyBytes. A scrape of its metrics takes far less.
	busyBytes = 8 << 20
	busyTime  = 30 * time.Second
)

// shrinkHeapAtRest has Go keep less garbage while the server is not busy, when collections are rare anyway.
// It runs until the context ends. GOGC turns it off.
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
