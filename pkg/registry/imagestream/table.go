package imagestream

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
)

const shownTags = 4

var (
	streamTable = base.Table[*imagev1.ImageStream]{Columns: base.Columns("Image Repository", "Tags", "Updated"), Cells: streamCells}
	tagTable    = base.Table[*imagev1.ImageStreamTag]{Columns: base.Columns("Image Reference", "Updated"), Cells: func(tag *imagev1.ImageStreamTag) []string {
		return []string{tag.Image.DockerImageReference, ago(tag.CreationTimestamp.Time)}
	}}
	imageTable = base.Table[*imagev1.ImageStreamImage]{Columns: base.Columns("Updated"), Cells: func(image *imagev1.ImageStreamImage) []string {
		return []string{ago(image.CreationTimestamp.Time)}
	}}
)

// streamCells lists the most recently changed tags first.
func streamCells(s *imagev1.ImageStream) []string {
	filled := slices.DeleteFunc(slices.Clone(s.Status.Tags), func(history imagev1.NamedTagEventList) bool { return len(history.Items) == 0 })
	if len(filled) == 0 {
		return []string{s.Status.DockerImageRepository, "", ""}
	}
	slices.SortStableFunc(filled, func(a, b imagev1.NamedTagEventList) int { return b.Items[0].Created.Compare(a.Items[0].Created.Time) })
	var names []string
	for _, history := range filled[:min(len(filled), shownTags)] {
		names = append(names, history.Tag)
	}
	tags := strings.Join(names, ",")
	if len(filled) > shownTags {
		tags += fmt.Sprintf(" + %d more...", len(filled)-shownTags)
	}
	return []string{s.Status.DockerImageRepository, tags, ago(filled[0].Items[0].Created.Time)}
}

func ago(at time.Time) string { return duration.HumanDuration(time.Since(at)) + " ago" }
