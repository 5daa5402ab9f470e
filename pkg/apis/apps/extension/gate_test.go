package extension

import (
	"slices"
	"strings"
	"testing"
)

// FuzzGates checks that accepted gates lie within the replicas, and read the same once written.
func FuzzGates(f *testing.F) {
	for _, seed := range []string{"1,50%", " 100% , 2147483647", "0", "101%", "+1", "1,,2", "%"} {
		f.Add(seed, uint16(10))
	}
	f.Fuzz(func(t *testing.T, value string, replicas uint16) {
		gates, err := ParseGates(value)
		if err != nil {
			return
		}
		var written []string
		for _, gate := range gates {
			if pods := gate.Pods(int(replicas)); pods < min(1, int(replicas)) || pods > int(replicas) {
				t.Errorf("%s of %d replicas is %d pods", gate, replicas, pods)
			}
			written = append(written, gate.String())
		}
		if again, err := ParseGates(strings.Join(written, ",")); !slices.Equal(again, gates) {
			t.Errorf("%v became %v: %v", gates, again, err)
		}
	})
}
