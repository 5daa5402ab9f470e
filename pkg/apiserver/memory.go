package apiserver

import (
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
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
