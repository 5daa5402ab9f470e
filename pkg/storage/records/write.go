package records

import (
	"bytes"
	"context"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"
)

// Create stores a new object.
func (s *Store) Create(ctx context.Context, key string, object, out runtime.Object, ttl uint64) error {
	at, err := s.locate(key, false)
	if err != nil {
		return err
	}
	if ttl != 0 {
		return errNoTTL
	}
	if version, err := s.versioner.ObjectResourceVersion(object); err == nil && version != 0 {
		return storage.ErrResourceVersionSetOnCreate
	}
	encoded, err := s.encode(object)
	if err != nil {
		return err
	}
	version, err := s.write(ctx, at, encoded, 0)
	if err != nil || out == nil {
		return err
	}
	return s.decode(encoded, version, out)
}

// GuaranteedUpdate costs one request to the host if the cached object is current.
func (s *Store) GuaranteedUpdate(ctx context.Context, key string, out runtime.Object, ignoreNotFound bool,
	preconditions *storage.Preconditions, update storage.UpdateFunc, cached runtime.Object,
) error {
	at, err := s.locate(key, false)
	if err != nil {
		return err
	}
	return s.compareAndSwap(ctx, at, cached, ignoreNotFound, func(current stored) (attempt, error) {
		if err := preconditions.Check(key, current.object); err != nil {
			return unwritten, err
		}
		updated, ttl, err := update(current.object, storage.ResponseMeta{ResourceVersion: current.version})
		if err != nil {
			return unwritten, err
		}
		if ttl != nil && *ttl != 0 {
			return unwritten, errNoTTL
		}
		encoded, err := s.encode(updated)
		if err != nil {
			return unwritten, err
		}
		if !current.stale && bytes.Equal(encoded, current.encoded) {
			return unwritten, s.decode(encoded, current.version, out)
		}
		version, err := s.write(ctx, at, encoded, current.version)
		if err != nil {
			return failedWrite(err)
		}
		return final, s.decode(encoded, version, out)
	})
}

// Delete removes an object, and returns it with the version of its deletion.
func (s *Store) Delete(ctx context.Context, key string, out runtime.Object, preconditions *storage.Preconditions,
	validate storage.ValidateObjectFunc, cached runtime.Object, _ storage.DeleteOptions,
) error {
	at, err := s.locate(key, false)
	if err != nil {
		return err
	}
	return s.compareAndSwap(ctx, at, cached, false, func(current stored) (attempt, error) {
		if err := preconditions.Check(key, current.object); err != nil {
			return unwritten, err
		}
		if err := validate(ctx, current.object); err != nil {
			return unwritten, err
		}
		deletion := s.deletions.expect(at, current.version)
		defer deletion.forget()
		if err := s.Definition.records.delete(ctx, s.recordID(at), strconv.FormatUint(current.version, 10)); err != nil {
			return failedWrite(s.translateError(ctx, err, at))
		}
		return final, s.decode(current.encoded, deletion.await(ctx), out)
	})
}

// attempt is the outcome of trying a change on one version of an object.
type attempt int

const (
	// unwritten means that the change was refused or changed nothing. That holds only if the version was the current one.
	unwritten attempt = iota
	// overtaken means that the host has another version, so the change must be tried again.
	overtaken
	final
)

func failedWrite(err error) (attempt, error) {
	if storage.IsConflict(err) || storage.IsExist(err) || storage.IsNotFound(err) {
		return overtaken, nil
	}
	return final, err
}

// compareAndSwap tries a change on the cached object first, and then on live reads until there is no conflict.
func (s *Store) compareAndSwap(ctx context.Context, at location, cached runtime.Object, ignoreNotFound bool, change func(stored) (attempt, error)) error {
	var (
		refused        error
		refusedVersion uint64
	)
	if cached != nil {
		suggested, err := s.suggestion(cached)
		if err != nil {
			return err
		}
		result, err := change(suggested)
		if result == final {
			return err
		}
		refused, refusedVersion = err, suggested.version
	}
	for {
		live, err := s.read(ctx, at, ignoreNotFound)
		if err != nil {
			return err
		}
		// Admission need not be asked twice about the same version.
		if refused != nil && live.version == refusedVersion {
			return refused
		}
		if result, err := change(live); result != overtaken {
			return err
		}
	}
}

func (s *Store) suggestion(cached runtime.Object) (suggested stored, err error) {
	suggested.object = cached
	if suggested.version, err = s.versioner.ObjectResourceVersion(cached); err != nil {
		return stored{}, err
	}
	if suggested.encoded, err = s.encode(cached); err != nil {
		return stored{}, err
	}
	return suggested, s.versioner.UpdateObject(cached, suggested.version)
}

// write replaces this version of a record, or with 0, creates it. It returns the new version.
func (s *Store) write(ctx context.Context, at location, encoded []byte, replaced uint64) (uint64, error) {
	content, err := s.pack(ctx, at, encoded)
	if err != nil {
		return 0, err
	}
	r := newRecord(s.recordID(at), content)
	if replaced != 0 {
		r.Metadata.ResourceVersion = strconv.FormatUint(replaced, 10)
	}
	version, err := s.Definition.records.put(ctx, r)
	if err != nil {
		return 0, s.translateError(ctx, err, at)
	}
	return s.versioner.ParseResourceVersion(version)
}
