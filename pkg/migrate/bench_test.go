package migrate

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// BenchmarkImport reads and converts a repository whose applications all use the same names, each in its own folder.
func BenchmarkImport(b *testing.B) {
	application := "---\n{kind: ImageStream, metadata: {name: app, namespace: shop}, spec: {dockerImageRepository: example.com/app}}\n---\n" +
		config(following("app:1", "lastTriggeredImage: example.com/app@sha256:1,"), "image: ' ', env: [{name: PORT, value: 8080}]") + routed("", "host: a.example, to: {name: blue}")
	for _, count := range []int{1000, 10_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				var input []Object
				for len(input) < count {
					objects, _, err := Read(fmt.Sprintf("apps/%d/all.yaml", len(input)), strings.NewReader(application))
					if input = append(input, objects...); err != nil {
						b.Fatal(err)
					}
				}
				if result, err := Import(input, Options{Application: filepath.Dir, SeparateApplications: true}); err != nil || len(result.Objects) != count*4/5 {
					b.Fatalf("got %d objects and %v", len(result.Objects), err)
				}
			}
		})
	}
}
