package apiserver

import (
	"runtime/debug"
	"testing"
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
