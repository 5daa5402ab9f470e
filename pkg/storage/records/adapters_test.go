package records

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/apis/example"
	"k8s.io/apiserver/pkg/storage"
	suite "k8s.io/apiserver/pkg/storage/testing"
	"k8s.io/apiserver/pkg/storage/value"
)

// lenient is for conformance cases that pass what no registry of a namespaced resource does, though they are not about that:
// a time to live, which it drops, or a key with no namespace or name, which it completes.
type lenient struct{ storage.Interface }

func completeKey(key string, recursive bool) string {
	namespace, name, _ := strings.Cut(strings.TrimPrefix(key, "/pods/"), "/")
	switch {
	case !recursive:
		return "/pods/" + cmp.Or(namespace, "none") + "/" + cmp.Or(name, "none")
	case name != "":
		return "/pods/" + namespace + "-" + name
	}
	return key
}

func (l lenient) Create(ctx context.Context, key string, object, out runtime.Object, _ uint64) error {
	return l.Interface.Create(ctx, completeKey(key, false), object, out, 0)
}

func (l lenient) Get(ctx context.Context, key string, options storage.GetOptions, out runtime.Object) error {
	return l.Interface.Get(ctx, completeKey(key, false), options, out)
}

func (l lenient) GetList(ctx context.Context, key string, options storage.ListOptions, out runtime.Object) error {
	return l.Interface.GetList(ctx, completeKey(key, options.Recursive), options, out)
}

func (l lenient) Watch(ctx context.Context, key string, options storage.ListOptions) (watch.Interface, error) {
	return l.Interface.Watch(ctx, completeKey(key, options.Recursive), options)
}

func (l lenient) GuaranteedUpdate(ctx context.Context, key string, out runtime.Object, ignoreNotFound bool,
	preconditions *storage.Preconditions, update storage.UpdateFunc, cached runtime.Object,
) error {
	withoutTTL := func(current runtime.Object, meta storage.ResponseMeta) (runtime.Object, *uint64, error) {
		updated, _, err := update(current, meta)
		return updated, nil, err
	}
	return l.Interface.GuaranteedUpdate(ctx, completeKey(key, false), out, ignoreNotFound, preconditions, withoutTTL, cached)
}

func (l lenient) Delete(ctx context.Context, key string, out runtime.Object, preconditions *storage.Preconditions,
	validate storage.ValidateObjectFunc, cached runtime.Object, options storage.DeleteOptions,
) error {
	return l.Interface.Delete(ctx, completeKey(key, false), out, preconditions, validate, cached, options)
}

// awaitingCache is for cases that take a created object to be in the watch cache at once, and version 1 to be the empty store's.
type awaitingCache struct {
	storage.Interface
	t       *testing.T
	emptyAt string
}

func (a awaitingCache) Watch(ctx context.Context, key string, options storage.ListOptions) (watch.Interface, error) {
	if options.ResourceVersion == "1" {
		options.ResourceVersion = a.emptyAt
	}
	return a.Interface.Watch(ctx, key, options)
}

func (a awaitingCache) Create(ctx context.Context, key string, object, out runtime.Object, ttl uint64) error {
	err := a.Interface.Create(ctx, key, object, out, ttl)
	eventually(a.t, func() bool {
		seen := &example.Pod{}
		return err != nil || a.Get(ctx, key, storage.GetOptions{ResourceVersion: "0"}, seen) == nil && equality.Semantic.DeepEqual(runtime.Object(seen), out)
	})
	return err
}

// withPrefix is a store whose transformer a case can replace.
type withPrefix struct {
	lenient
	transformer *switchable
}

func openWithPrefix(t *testing.T) (withPrefix, *Store) {
	config, transformer := newConfig(t), &switchable{}
	transformer.current.Store(new(value.Transformer(suite.NewPrefixTransformer([]byte("test!"), false))))
	config.Transformer = transformer
	store := New(config)
	return withPrefix{lenient{store}, transformer}, store
}

func (w withPrefix) UpdatePrefixTransformer(modify suite.PrefixTransformerModifier) func() {
	original := w.transformer.current.Load()
	changed := *(*original).(*suite.PrefixTransformer)
	w.transformer.current.Store(new(modify(&changed)))
	return func() { w.transformer.current.Store(original) }
}

// switchable appends a nonce, as encryption does. The host would skip a write of the same bytes.
type switchable struct {
	current atomic.Pointer[value.Transformer]
	nonce   atomic.Int64
}

func (s *switchable) TransformFromStorage(ctx context.Context, data []byte, authenticated value.Context) ([]byte, bool, error) {
	return (*s.current.Load()).TransformFromStorage(ctx, data[:len(data)-1], authenticated)
}

func (s *switchable) TransformToStorage(ctx context.Context, data []byte, authenticated value.Context) ([]byte, error) {
	data, err := (*s.current.Load()).TransformToStorage(ctx, data, authenticated)
	return append(data, byte(s.nonce.Add(1))), err
}
