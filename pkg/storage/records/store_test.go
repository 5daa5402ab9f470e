package records

import (
	"context"
	"encoding/base64"
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/apis/example"
	"k8s.io/apiserver/pkg/storage"
)

func newPod(namespace, name, node string) *example.Pod {
	return &example.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: example.PodSpec{NodeName: node}}
}

func podKey(pod *example.Pod) string { return "/pods/" + pod.Namespace + "/" + pod.Name }

func create(t *testing.T, store storage.Interface, pod *example.Pod) *example.Pod {
	t.Helper()
	created := &example.Pod{}
	must(t, store.Create(t.Context(), podKey(pod), pod, created, 0))
	return created
}

func replace(t *testing.T, store storage.Interface, pod *example.Pod) error {
	update := func(runtime.Object, storage.ResponseMeta) (runtime.Object, *uint64, error) { return pod, nil, nil }
	return store.GuaranteedUpdate(t.Context(), podKey(pod), &example.Pod{}, false, nil, update, nil)
}

// listPods returns NAME@NODE for each pod.
func listPods(t *testing.T, store storage.Interface, key string, options storage.ListOptions) (pods []string, meta metav1.ListMeta, err error) {
	list, limit, token := &example.PodList{}, options.Predicate.Limit, options.Predicate.Continue
	options.Recursive, options.Predicate = true, storage.Everything
	options.Predicate.Limit, options.Predicate.Continue = limit, token
	err = store.GetList(t.Context(), key, options, list)
	for _, pod := range list.Items {
		pods = append(pods, pod.Name+"@"+pod.Spec.NodeName)
	}
	return pods, list.ListMeta, err
}

func expectPods(t *testing.T, store storage.Interface, key string, options storage.ListOptions, want ...string) metav1.ListMeta {
	t.Helper()
	got, meta, err := listPods(t, store, key, options)
	must(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("pods under %s (-want +got):\n%s", key, diff)
	}
	return meta
}

func watchFrom(t *testing.T, store storage.Interface, version string) <-chan watch.Event {
	events, err := store.Watch(t.Context(), "/pods", storage.ListOptions{Recursive: true, ResourceVersion: version, Predicate: storage.Everything})
	must(t, err)
	t.Cleanup(events.Stop)
	return events.ResultChan()
}

func TestListAtExactVersions(t *testing.T) {
	store := New(newConfig(t))
	create(t, store, newPod("one", "a", "old"))
	then := create(t, store, newPod("two", "b", "old")).ResourceVersion
	must(t, replace(t, store, newPod("two", "b", "new")))
	now := create(t, store, newPod("two", "c", "new")).ResourceVersion

	exact := storage.ListOptions{ResourceVersion: then, ResourceVersionMatch: metav1.ResourceVersionMatchExact}
	if meta := expectPods(t, store, "/pods", exact, "a@old", "b@old"); meta.ResourceVersion != then {
		t.Errorf("the list has version %s, want %s", meta.ResourceVersion, then)
	}
	expectPods(t, store, "/pods", storage.ListOptions{ResourceVersion: then, ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan}, "a@old", "b@new", "c@new")
	firstPage := exact
	firstPage.Predicate.Limit = 1
	nextPage := storage.ListOptions{Predicate: storage.SelectionPredicate{Continue: expectPods(t, store, "/pods", firstPage, "a@old").Continue}}
	expectPods(t, store, "/pods", nextPage, "b@old")

	if _, _, err := listPods(t, store, "/pods", storage.ListOptions{ResourceVersion: now + "000"}); !storage.IsTooLargeResourceVersion(err) {
		t.Errorf("a list at a future version: %v", err)
	}
	compactHost(t.Context(), t, now)
	for name, options := range map[string]storage.ListOptions{"a list": exact, "a page": nextPage} {
		if _, _, err := listPods(t, store, "/pods", options); !apierrors.IsResourceExpired(err) {
			t.Errorf("%s at a compacted version: %v", name, err)
		}
	}
}

func TestProgressOnRequest(t *testing.T) {
	store := New(newConfig(t))
	events := watchFrom(t, store, create(t, store, newPod("one", "a", "")).ResourceVersion)
	elsewhere := writeElsewhere(t.Context(), t)
	must(t, store.RequestWatchProgress(t.Context()))
	// The host's own bookmarks could pass this version only if something else were written.
	for event := range events {
		version, err := store.versioner.ObjectResourceVersion(event.Object)
		if must(t, err); event.Type != watch.Bookmark {
			t.Fatalf("got %s, want a bookmark", event.Type)
		}
		if int64(version) > elsewhere {
			return
		}
	}
	t.Fatal("the watch ended")
}

func TestExpiredWatchIsToldToListAgain(t *testing.T) {
	store := New(newConfig(t))
	create(t, store, newPod("one", "a", ""))
	// The host's watch cache of records began after its first write.
	if event := <-watchFrom(t, store, "1"); event.Type != watch.Error || !apierrors.IsResourceExpired(apierrors.FromObject(event.Object)) {
		t.Errorf("got %s %v, want 410", event.Type, event.Object)
	}
}

func TestDeletedDefinitionNeverLooksLikeDeletedObjects(t *testing.T) {
	watching, idle := New(newConfig(t)), New(newConfig(t))
	pod := create(t, watching, newPod("one", "a", ""))
	create(t, idle, newPod("one", "a", ""))
	events := watchFrom(t, watching, pod.ResourceVersion)

	must(t, watching.Definition.definitions.Delete(t.Context(), DefinitionName, metav1.DeleteOptions{}))
	for event := range events {
		if event.Type == watch.Deleted {
			t.Errorf("the watch says that %v was deleted", event.Object)
		}
	}
	<-watching.Definition.Lost().Done()

	// The host now serves records again, and has none. A store that saw nothing of this must find out by itself.
	newConfig(t)
	for name, call := range map[string]func(*Store) error{
		"get": func(s *Store) error {
			return s.Get(t.Context(), podKey(pod), storage.GetOptions{IgnoreNotFound: true}, &example.Pod{})
		},
		"update": func(s *Store) error { return replace(t, s, pod) },
		"list": func(s *Store) error {
			_, _, err := listPods(t, s, "/pods", storage.ListOptions{})
			return err
		},
		"watch": func(s *Store) error {
			_, err := s.Watch(t.Context(), "/pods", storage.ListOptions{Recursive: true, Predicate: storage.Everything})
			return err
		},
	} {
		unaware := *idle.Definition
		unaware.lost, unaware.markLost = context.WithCancelCause(t.Context())
		config := idle.Config
		config.Definition = &unaware
		if err := call(New(config)); !apierrors.IsServiceUnavailable(err) {
			t.Errorf("%s: got %v, want 503", name, err)
		}
	}
}

func TestDamagedRecord(t *testing.T) {
	other, err := runtime.Encode(podCodec, newPod("one", "other", ""))
	must(t, err)
	for name, damaged := range map[string]payload{
		"empty":          {},
		"no base64":      {Data: "?"},
		"no object":      {Data: base64.StdEncoding.EncodeToString([]byte("text"))},
		"no gzip":        {Data: base64.StdEncoding.EncodeToString(other), Gzip: true},
		"another object": {Data: base64.StdEncoding.EncodeToString(other)},
	} {
		t.Run(name, func(t *testing.T) {
			config := newConfig(t)
			config.Salvage = func(context.Context, Damage) (runtime.Object, error) { return nil, errors.New("the host is down") }
			failing := New(config)
			pod := create(t, failing, newPod("one", "a", "own"))
			create(t, failing, newPod("two", "b", "own"))
			must(t, config.Definition.records.patch(t.Context(), failing.recordID(location{Namespace: "one", Name: "a"}), damaged))
			if err := failing.Get(t.Context(), podKey(pod), storage.GetOptions{IgnoreNotFound: true}, pod); !apierrors.IsServiceUnavailable(err) {
				t.Errorf("with no stand-in: got %v, want 503", err)
			}
			expectPods(t, failing, "/pods/two", storage.ListOptions{}, "b@own")

			config.Salvage = func(_ context.Context, damage Damage) (runtime.Object, error) {
				return newPod(damage.Object.Namespace, damage.Object.Name, "stand-in"), nil
			}
			salvaging := openCached(t, config)
			expectPods(t, salvaging, "/pods", storage.ListOptions{}, "a@stand-in", "b@own")
			must(t, replace(t, salvaging, newPod("one", "a", "stand-in")))
			expectPods(t, failing, "/pods", storage.ListOptions{}, "a@stand-in", "b@own")
		})
	}
}

func TestSizeLimits(t *testing.T) {
	random := func(size int) string {
		data := make([]byte, size*3/4)
		_, err := rand.NewChaCha8([32]byte{}).Read(data)
		must(t, err)
		return base64.StdEncoding.EncodeToString(data)
	}
	store := New(newConfig(t))
	for i, c := range []struct {
		text string
		fits bool
	}{
		{strings.Repeat("a", 1500<<10), true},
		{random(1 << 20), true},
		{strings.Repeat("a", maxObjectBytes), false},
		{random(1530 << 10), false},
	} {
		pod, read := newPod("one", strconv.Itoa(i), c.text), &example.Pod{}
		err := store.Create(t.Context(), podKey(pod), pod, nil, 0)
		if !c.fits {
			if !apierrors.IsRequestEntityTooLargeError(err) || !strings.Contains(err.Error(), "one/"+pod.Name) {
				t.Errorf("case %d: got %v, want 413 with the object's name", i, err)
			}
			continue
		}
		must(t, err)
		if must(t, store.Get(t.Context(), podKey(pod), storage.GetOptions{}, read)); read.Spec.NodeName != c.text {
			t.Errorf("case %d came back changed", i)
		}
	}
}

func TestOnlyAMissingRecordIsAMissingObject(t *testing.T) {
	store, at := New(newConfig(t)), location{Namespace: "one", Name: "a"}
	name := store.recordID(at).Name
	for what, c := range map[string]struct {
		fromHost error
		want     func(error) bool
	}{
		"the record":    {apierrors.NewNotFound(Resource.GroupResource(), name), storage.IsNotFound},
		"the route":     {apierrors.NewGenericServerResponse(404, "GET", Resource.GroupResource(), name, "404 page not found", 0, true), apierrors.IsServiceUnavailable},
		"the right":     {apierrors.NewForbidden(Resource.GroupResource(), name, errors.New("RBAC")), apierrors.IsServiceUnavailable},
		"the namespace": {apierrors.NewNotFound(corev1.Resource("namespaces"), "one"), func(err error) bool { return err.Error() == `namespaces "one" not found` }},
	} {
		if err := store.translateError(t.Context(), c.fromHost, at); !c.want(err) {
			t.Errorf("%s is missing: got %v", what, err)
		}
	}
}
