package cache

import (
	"context"
	goruntime "runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

func TestPackedRevisionsComeBackWhole(t *testing.T) {
	config := fixture.Config("web", fixture.Version(1))
	config.Namespace = "shop"
	for name, test := range map[string]struct {
		phase  revision.Phase
		edit   func(*corev1.ReplicationController)
		packed bool
	}{
		"complete":          {phase: revision.Complete, packed: true},
		"failed":            {phase: revision.Failed, packed: true},
		"running":           {phase: revision.Running},
		"no annotations":    {edit: func(rc *corev1.ReplicationController) { rc.Annotations = nil }, packed: true},
		"no template":       {edit: func(rc *corev1.ReplicationController) { rc.Spec.Template = nil }, packed: true},
		"an emptied config": {edit: func(rc *corev1.ReplicationController) { rc.Annotations[revision.EncodedConfigAnnotation] = "" }, packed: true},
	} {
		t.Run(name, func(t *testing.T) {
			want := fixture.Revision(config, 1, test.phase, 2).ReplicationController
			if test.edit != nil {
				test.edit(want)
			}
			w := &Watcher{Cache: New(clock.RealClock{})}
			kept, err := w.Shrink(Revision, want.DeepCopy())
			utilruntime.Must(err)
			utilruntime.Must(w.Controllers.Add(kept))

			goruntime.GC()
			if packed, is := kept.(*packedRevision); is != test.packed || is && packed.unpacked.Value() != nil {
				t.Fatalf("the cache holds a %T; want it packed and nothing else kept: %v", kept, test.packed)
			}
			if diff := cmp.Diff([]*corev1.ReplicationController{want}, w.ControllersOf(KeyOf(config))); diff != "" {
				t.Errorf("the revision differs (-want +got):\n%s", diff)
			}
			outline := w.OutlinesOf(KeyOf(config))[0]
			if revision.From(outline).Phase() != revision.From(want).Phase() || outline.Status.Replicas != 2 || test.packed && outline.Spec.Template != nil {
				t.Errorf("the outline should have the phase and the status, and no packed template: %v", outline)
			}
		})
	}
}

func TestRevisionsAreListedInPages(t *testing.T) {
	const count = 2*revisionsPerPage + 1
	var want []string
	for number := range int64(count) {
		want = append(want, revision.Name("web", number+1))
	}
	host := &toolscache.ListWatch{ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
		if options.ResourceVersion != "" || options.Limit != revisionsPerPage {
			t.Errorf("a host would answer this with all at once: %v", options)
		}
		from, _ := strconv.Atoi(options.Continue)
		to, page := min(from+revisionsPerPage, count), &corev1.ReplicationControllerList{ListMeta: metav1.ListMeta{ResourceVersion: "7"}}
		for _, name := range want[from:to] {
			page.Items = append(page.Items, corev1.ReplicationController{ObjectMeta: metav1.ObjectMeta{Name: name}})
		}
		if to < count {
			page.Continue = strconv.Itoa(to)
		}
		return page, nil
	}}
	w := &Watcher{Cache: &Cache{}}
	list, err := toolscache.ToListerWithContext(w.listInPages(host)).ListWithContext(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	utilruntime.Must(err)
	items, err := meta.ExtractListWithAlloc(list)
	utilruntime.Must(err)
	var got []string
	for _, item := range items {
		got = append(got, item.(*packedRevision).Name)
	}
	if all := list.(metav1.ListInterface); !slices.Equal(got, want) || all.GetContinue() != "" || all.GetResourceVersion() != "7" {
		t.Errorf("got %d of %d revisions at version %q, and the continue token %q", len(got), count, all.GetResourceVersion(), all.GetContinue())
	}
}
