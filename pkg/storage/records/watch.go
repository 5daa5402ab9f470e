package records

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/storage"
)

// IsWatchListSemanticsUnSupported makes the watch cache list and then watch, instead of using a streaming list.
func (*Store) IsWatchListSemanticsUnSupported() bool { return true }

// Watch supports neither selectors nor initial events. Only the watch cache calls it, and that serves the clients' watches.
func (s *Store) Watch(ctx context.Context, key string, options storage.ListOptions) (watch.Interface, error) {
	scope, err := s.locate(key, options.Recursive)
	if err != nil {
		return nil, err
	}
	if !options.Predicate.Empty() || options.SendInitialEvents != nil {
		return nil, errors.New("selectors and initial events need the watch cache")
	}
	query := metav1.ListOptions{ResourceVersion: options.ResourceVersion, AllowWatchBookmarks: true}
	if scope.Name != "" {
		query.FieldSelector = nameSelector(s.recordID(scope).Name)
	}
	ctx, cancel := context.WithCancel(ctx)
	stream, err := s.Definition.records.watch(ctx, scope.Namespace, query)
	if err != nil {
		defer cancel()
		if ctx.Err() != nil {
			return watch.NewEmptyWatch(), nil
		}
		return nil, s.translateError(ctx, err, scope)
	}
	// The definition may have been recreated. A watch of the new one would never report the records lost with the old one.
	if err := s.Definition.check(ctx); err != nil {
		defer cancel()
		return nil, errors.Join(err, stream.Close())
	}
	w := &watcher{store: s, events: make(chan watch.Event, 100), cancel: cancel}
	s.deletions.watching(+1)
	go w.run(ctx, stream)
	return w, nil
}

type watcher struct {
	store  *Store
	events chan watch.Event
	cancel context.CancelFunc
}

func (w *watcher) ResultChan() <-chan watch.Event { return w.events }

func (w *watcher) Stop() { w.cancel() }

func (w *watcher) run(ctx context.Context, stream io.ReadCloser) {
	defer close(w.events)
	defer w.store.deletions.watching(-1)
	defer w.cancel()
	defer stream.Close()
	for decoder := json.NewDecoder(stream); ; {
		var received metav1.WatchEvent
		// After the end of the stream, clean or not, the watch cache resumes from its last event.
		if decoder.Decode(&received) != nil {
			return
		}
		event, err := w.convert(ctx, received)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			event = watch.Event{Type: watch.Error, Object: responsewriters.ErrorToAPIStatus(err)}
		}
		select {
		case w.events <- event:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

// convert turns an event of a record into one of its object, or into a bookmark if the record is not this store's.
func (w *watcher) convert(ctx context.Context, received metav1.WatchEvent) (watch.Event, error) {
	s, change := w.store, watch.EventType(received.Type)
	if change == watch.Error {
		failure := &apierrors.StatusError{}
		if err := json.Unmarshal(received.Object.Raw, &failure.ErrStatus); err != nil {
			return watch.Event{}, err
		}
		return watch.Event{}, s.translateError(ctx, failure, location{})
	}
	r := &record{}
	if err := json.Unmarshal(received.Object.Raw, r); err != nil {
		return watch.Event{}, err
	}
	version, err := s.versioner.ParseResourceVersion(r.Metadata.ResourceVersion)
	if err != nil {
		return watch.Event{}, err
	}
	at, ours := s.locationOf(r)
	if !ours {
		bookmark := s.New()
		return watch.Event{Type: watch.Bookmark, Object: bookmark}, s.versioner.UpdateObject(bookmark, version)
	}
	if change == watch.Deleted && !s.deletions.observe(at, version) {
		if err := s.Definition.check(ctx); err != nil {
			return watch.Event{}, err
		}
	}
	found, err := s.unpack(ctx, at, r)
	if err != nil {
		return watch.Event{}, err
	}
	s.Compact(found.object)
	return watch.Event{Type: change, Object: found.object}, nil
}
