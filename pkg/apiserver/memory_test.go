package apiserver

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"testing/synctest"
	"time"
)

func TestLimitMemory(t *testing.T) {
	const before = 1 << 50
	for name, test := range map[string]struct {
		container, goLimit string
		want               int64
		refused            bool
	}{
		"a container's limit": {container: "1000000000", want: 850_000_000},
		"GOMEMLIMIT wins":     {container: "1000000000", goLimit: "2GiB", want: before},
		"outside the chart":   {want: before},
		"a quantity":          {container: "1Gi", want: before, refused: true},
		"zero":                {container: "0", want: before, refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(containerMemoryVariable, test.container)
			t.Setenv("GOMEMLIMIT", test.goLimit)
			original := debug.SetMemoryLimit(before)
			err := limitMemory()
			if got := debug.SetMemoryLimit(original); got != test.want || (err != nil) != test.refused {
				t.Errorf("the limit is %d and the error %v; want %d, refused: %v", got, err, test.want, test.refused)
			}
		})
	}
}

func gcPercent() int {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

func TestHeapShrinksOnlyAtRest(t *testing.T) {
	const usual = 123
	defer debug.SetGCPercent(debug.SetGCPercent(usual))
	for name, test := range map[string]struct {
		gogc   string
		atRest int
	}{
		"by default": {atRest: restingGCPercent},
		"GOGC wins":  {gogc: "123", atRest: usual},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("GOGC", test.gogc)
			synctest.Test(t, func(t *testing.T) {
				expect := func(when string, after time.Duration, want int) {
					t.Helper()
					time.Sleep(after)
					if synctest.Wait(); gcPercent() != want {
						t.Errorf("%s the GC percentage is %d, want %d", when, gcPercent(), want)
					}
				}
				ctx, stop := context.WithCancel(t.Context())
				go shrinkHeapAtRest(ctx)
				expect("at first", time.Second, test.atRest)
				runtime.KeepAlive(make([]byte, busyBytes))
				expect("under load", time.Second, usual)
				expect("in a lull", busyTime-time.Second, usual)
				expect("at rest", time.Second, test.atRest)
				stop()
				expect("in the end", 0, usual)
			})
		})
	}
}
