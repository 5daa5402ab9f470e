package stream

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
)

func TestHistoryIsBoundedAndKeepsEachTagsImage(t *testing.T) {
	for tags, want := range map[int]int{1: maxHistory, 100: maxEvents / 100} {
		s := &imagev1.ImageStream{}
		for round := range 60 {
			for tag := range tags {
				Record(s, strconv.Itoa(tag), fmt.Sprint("app@sha256:", round), time.Time{})
			}
			Settle(s, time.Time{})
		}
		if got := History(s, "0").Items; len(got) != want || got[0].Image != "sha256:59" {
			t.Errorf("with %d tags, one has %d images from %s on, want %d", tags, len(got), got[0].Image, want)
		}
	}
}

func TestWhichTagsAskForAnImage(t *testing.T) {
	tag := func(image string, generation *int64) imagev1.ImageStreamSpec {
		return imagev1.ImageStreamSpec{Tags: []imagev1.TagReference{{Name: "a", From: &corev1.ObjectReference{Kind: imagev1.KindDockerImage, Name: image}, Generation: generation}}}
	}
	old := &imagev1.ImageStream{ObjectMeta: metav1.ObjectMeta{Generation: 5}, Spec: tag("app:1", new(int64(3)))}
	for name, test := range map[string]struct {
		spec imagev1.ImageStreamSpec
		want int64
	}{
		"applied again":       {tag("app:1", nil), 3},
		"an older export":     {tag("app:1", new(int64(2))), 3},
		"generation 0":        {tag("app:1", new(int64(0))), 6},
		"a higher generation": {tag("app:1", new(int64(90))), 3},
		"another source":      {tag("app:2", new(int64(3))), 6},
	} {
		if Request(&imagev1.ImageStream{Spec: test.spec}, old); *test.spec.Tags[0].Generation != test.want {
			t.Errorf("%s: got the generation %d, want %d", name, *test.spec.Tags[0].Generation, test.want)
		}
	}
}

const triggers = `[
	{"from":{"kind":"ImageStreamTag","name":"app"},"fieldPath":"spec.template.spec.containers[?(@.name==\"web\")].image","paused":"false"},
	{"from":{"kind":"ImageStreamTag","name":"app:1"},"fieldPath":"spec.template.spec.containers[0].image","paused":true},
	{"from":{"kind":"ImageStreamTag","name":"app:1"},"fieldPath":"spec.replicas"},
	{"from":{"kind":"ImageStreamTag","name":"tools:2","namespace":"shared"},"fieldPath":"spec.jobTemplate.spec.template.spec.initContainers[1].image"}]`

func TestParseTriggers(t *testing.T) {
	got, err := ParseTriggers("shop", triggers)
	want := []WorkloadTrigger{{From: Parse("shop", "app:latest"), List: "containers", Container: "web"}, {From: Parse("shared", "tools:2"), List: "initContainers", Index: 1}}
	if diff := gocmp.Diff(want, got); diff != "" || !strings.HasPrefix(fmt.Sprint(err), "[2].fieldPath") {
		t.Errorf("got the error %v (-want +got):\n%s", err, diff)
	}
}

func FuzzParseTriggers(f *testing.F) {
	f.Add(triggers)
	f.Add("")
	f.Fuzz(func(t *testing.T, annotation string) {
		if got, _ := ParseTriggers("shop", annotation); len(got) > maxTriggers {
			t.Errorf("got %d triggers", len(got))
		}
	})
}

func TestHighestVersionsComeFirst(t *testing.T) {
	want := []string{"latest", "10", "10.0.1", "v2.0.0", "1.10", "1.10-alpine", "1.10.2", "1.10.2-rc1", "1.9", "20260101", "1234567", "3abc123", "edge", "sha256-1.sig"}
	if got := HighestFirst(slices.Sorted(slices.Values(want))); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
