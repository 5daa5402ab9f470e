package records

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/value"
)

const (
	// maxObjectBytes is etcd's default limit, so that what fits one store fits the others.
	maxObjectBytes = 1536 << 10
	// maxDataBytes leaves room for the record's metadata within that same limit of the host's etcd.
	maxDataBytes = 1500 << 10
	// Smaller objects are stored as they are, because compressing them costs more time than it saves.
	compressAboveBytes = 64 << 10
)

// payload is an encoded object: compressed if large, then transformed (encrypted), then in base64.
type payload struct {
	// Data is a string and not a []byte, so that bad base64 in one record does not fail the decoding of a whole list.
	Data string `json:"data"`
	Gzip bool   `json:"gzip,omitempty"`
}

// stored is a served object as of one version of its record.
type stored struct {
	object runtime.Object
	// encoded is the object as the codec wrote it.
	encoded []byte
	// version is 0 for an object that does not exist.
	version uint64
	// stale says that the record needs a write even if the object has not changed.
	stale bool
}

func (s *Store) encode(object runtime.Object) ([]byte, error) {
	if err := s.versioner.PrepareObjectForStorage(object); err != nil {
		return nil, err
	}
	return runtime.Encode(s.Codec, object)
}

func (s *Store) decode(encoded []byte, version uint64, into runtime.Object) error {
	if err := runtime.SetZeroValue(into); err != nil {
		return err
	}
	if _, _, err := s.Codec.Decode(encoded, nil, into); err != nil {
		return err
	}
	return s.versioner.UpdateObject(into, version)
}

func (s *Store) pack(ctx context.Context, at location, encoded []byte) (payload, error) {
	content, data := payload{Gzip: len(encoded) > compressAboveBytes}, encoded
	if content.Gzip {
		var compressed bytes.Buffer
		writer, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed) // It refuses only unknown levels.
		_, err := writer.Write(encoded)
		if err = errors.Join(err, writer.Close()); err != nil {
			return payload{}, err
		}
		data = compressed.Bytes()
	}
	data, err := s.Transformer.TransformToStorage(ctx, data, s.authenticatedData(at))
	if err != nil {
		return payload{}, storage.NewInternalError(err)
	}
	if content.Data = base64.StdEncoding.EncodeToString(data); len(encoded) > maxObjectBytes || len(content.Data) > maxDataBytes {
		return payload{}, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("%s %s takes %d bytes, and the store holds %d at most",
			s.Resource, at, max(len(encoded), len(content.Data)), maxDataBytes))
	}
	return content, nil
}

// unpack returns the object of a record, or Salvage's stand-in if the record is damaged.
func (s *Store) unpack(ctx context.Context, at location, r *record) (stored, error) {
	version, err := s.versioner.ParseResourceVersion(r.Metadata.ResourceVersion)
	if err != nil {
		return stored{}, err
	}
	found := stored{object: s.New(), version: version}
	data, err := base64.StdEncoding.DecodeString(r.Data)
	if err != nil {
		return s.salvage(ctx, at, r, version, err)
	}
	// Do not salvage here: the encryption key may only be missing, and then every object would be overwritten.
	if found.encoded, found.stale, err = s.Transformer.TransformFromStorage(ctx, data, s.authenticatedData(at)); err != nil {
		return stored{}, storage.NewInternalError(fmt.Errorf("%s: %w", at, err))
	}
	if r.Gzip {
		found.encoded, err = decompress(found.encoded)
	}
	if err == nil {
		err = s.decode(found.encoded, version, found.object)
	}
	if err == nil && s.Salvage != nil {
		err = checkName(found.object, at)
	}
	if err != nil {
		return s.salvage(ctx, at, r, version, err)
	}
	s.sizeEstimate.observe(len(data))
	return found, nil
}

func (s *Store) salvage(ctx context.Context, at location, r *record, version uint64, cause error) (stored, error) {
	if s.Salvage == nil {
		return stored{}, storage.NewInternalError(fmt.Errorf("decoding %s: %w", at, cause))
	}
	standIn, err := s.Salvage(ctx, Damage{Object: at, RecordUID: r.Metadata.UID, Created: r.Metadata.Created, ResourceVersion: r.Metadata.ResourceVersion, Cause: cause})
	if err != nil {
		return stored{}, apierrors.NewServiceUnavailable(fmt.Sprintf("%s %s cannot be decoded (%v) or rebuilt: %v", s.Resource, at, cause, err))
	}
	found := stored{object: s.New(), version: version, stale: true}
	if found.encoded, err = s.encode(standIn); err != nil {
		return stored{}, err
	}
	return found, s.decode(found.encoded, version, found.object)
}

func decompress(data []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if data, err = io.ReadAll(io.LimitReader(reader, maxObjectBytes+1)); len(data) > maxObjectBytes {
		return nil, fmt.Errorf("it expands to more than %d bytes", maxObjectBytes)
	}
	return data, err
}

// checkName fails for a payload that holds another object. The watch cache would store it under that object's name.
func checkName(object runtime.Object, at location) error {
	accessor, err := meta.Accessor(object)
	if err == nil && (accessor.GetNamespace() != at.Namespace || accessor.GetName() != at.Name) {
		return fmt.Errorf("it holds an object named %q in the namespace %q", accessor.GetName(), accessor.GetNamespace())
	}
	return err
}

// authenticatedData ties an encrypted payload to its object.
func (s *Store) authenticatedData(at location) value.Context {
	return value.DefaultContext(s.Resource.String() + "/" + at.String())
}
