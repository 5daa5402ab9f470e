package restore

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func TestRecognized(t *testing.T) {
	for name, test := range map[string]struct {
		note, restoreName string
		want              bool
	}{
		"a manifest":                         {"", "", false},
		"its own note":                       {`{"config":"shop/web","revision":3}`, "", true},
		"a note of release 0.2":              {`{"revision":3}`, "", true},
		"copied from another namespace":      {`{"config":"test/web","revision":3}`, "", false},
		"copied under another name":          {`{"config":"shop/api","revision":3}`, "", false},
		"restored from another namespace":    {`{"config":"test/web","revision":3}`, "nightly", true},
		"restored from an OpenShift cluster": {"", "nightly", true},
	} {
		config := fixture.Config("web", fixture.Annotated(extension.ChangeAnnotation, test.note))
		config.Namespace, config.Labels = "shop", map[string]string{NameLabel: test.restoreName}
		if got := Recognized(config); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestWaitEnd(t *testing.T) {
	const arrival = 10 * time.Second
	created, earlier := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), fixture.Config("web", fixture.Replicas(2))
	config := fixture.With(earlier, fixture.Version(2))
	config.CreationTimestamp = metav1.NewTime(created)
	old := func(size int32) *revision.Revision { return fixture.Revision(earlier, 1, revision.Complete, size) }
	latest := func(phase revision.Phase, size int32) *revision.Revision {
		return fixture.Revision(config, 2, phase, size)
	}
	for name, test := range map[string]struct {
		revisions    revision.List
		otherConfigs int
		want         time.Duration
	}{
		"none":                             {nil, 0, BaseWait},
		"none, in a large restore":         {nil, 240, 5 * time.Minute},
		"none, in a huge restore":          {nil, 10_000, LongestWait},
		"only an older one":                {revision.List{old(2)}, 0, BaseWait},
		"the serving one":                  {revision.List{latest(revision.Complete, 2)}, 0, arrival + settleTime},
		"an idle one of the same template": {revision.List{latest(revision.Complete, 0)}, 0, BaseWait},
		"only a failed one":                {revision.List{latest(revision.Failed, 0)}, 0, BaseWait},
		"a failed and an idle one":         {revision.List{old(0), latest(revision.Failed, 0)}, 0, BaseWait},
		"a failed and the serving one":     {revision.List{old(2), latest(revision.Failed, 0)}, 0, arrival + settleTime},
		"a canary and the serving one":     {revision.List{old(1), latest(revision.Running, 1)}, 0, arrival + settleTime},
	} {
		for _, r := range test.revisions {
			r.CreationTimestamp = metav1.NewTime(created.Add(arrival))
		}
		if got := WaitEnd(config, test.revisions, test.otherConfigs).Sub(created); got != test.want {
			t.Errorf("%s: it waits for %s, want %s", name, got, test.want)
		}
	}
}
