package records

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/google/uuid"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/value"
	"k8s.io/apiserver/pkg/storage/value/encrypt/identity"
)

// Config describes one namespaced resource to store.
type Config struct {
	Definition *Definition
	// Resource names the served objects in errors, and its plural begins the names of their records.
	Resource schema.GroupResource
	// KeyPrefix is what the registry puts before NAMESPACE/NAME in a key.
	KeyPrefix string
	Codec     runtime.Codec
	// Transformer, if set, encrypts the payloads.
	Transformer value.Transformer
	New         func() runtime.Object
	// Salvage, if set, returns a stand-in for an object whose record is damaged. The next write stores the stand-in.
	// Without Salvage, a damaged record fails every list that includes it. In neither case does the object look absent.
	Salvage func(context.Context, Damage) (runtime.Object, error)
	// Compact, if set, is called on objects bound for the watch cache. It may replace their parts with equal, shared ones to save memory.
	Compact func(runtime.Object)
}

// Damage describes a record that cannot be decoded.
type Damage struct {
	Object          types.NamespacedName
	RecordUID       types.UID
	Created         metav1.Time
	ResourceVersion string
	Cause           error
}

// StandInUID derives a UID from the record's, so that every replica gives the stand-in the same one.
func (d Damage) StandInUID() types.UID {
	return types.UID(uuid.NewSHA1(uuid.NameSpaceOID, []byte(d.RecordUID)).String())
}

// Store keeps the objects of one resource in records. Their resource versions are the records' own.
type Store struct {
	Config
	versioner    storage.APIObjectVersioner
	deletions    deletions
	sizeEstimate sizeEstimate
}

var _ storage.Interface = (*Store)(nil)

// location names a served object. In a list or a watch, an empty name or namespace means all.
type location = types.NamespacedName

var errNoTTL = errors.New("records have no time to live")

// New returns a store that reads the host on every call.
func New(config Config) *Store {
	if config.Transformer == nil {
		config.Transformer = identity.NewEncryptCheckTransformer()
	}
	if config.Compact == nil {
		config.Compact = func(runtime.Object) {}
	}
	config.KeyPrefix = "/" + strings.Trim(config.KeyPrefix, "/") + "/"
	return &Store{Config: config}
}

// locate parses a key. It also refuses all work once the definition is lost, since the records may be new and incomplete.
func (s *Store) locate(key string, recursive bool) (location, error) {
	if s.Definition.lost.Err() != nil {
		return location{}, apierrors.NewServiceUnavailable(ErrDefinitionLost.Error())
	}
	key, err := storage.PrepareKey(s.KeyPrefix, key, recursive)
	if err != nil {
		return location{}, err
	}
	namespace, name, _ := strings.Cut(strings.TrimPrefix(key, s.KeyPrefix), "/")
	if recursive != (name == "") || strings.Contains(name, "/") {
		return location{}, fmt.Errorf("invalid key: %q is not of the form %sNAMESPACE/NAME", key, s.KeyPrefix)
	}
	return location{Namespace: namespace, Name: name}, nil
}

// key undoes locate.
func (s *Store) key(at location) string {
	if at.Namespace == "" {
		return s.KeyPrefix
	}
	return s.KeyPrefix + at.String()
}

func (s *Store) recordID(at location) types.NamespacedName {
	return types.NamespacedName{Namespace: at.Namespace, Name: s.Resource.Resource + "." + at.Name}
}

// locationOf undoes recordID. It returns false for the records of other resources, and for the progress record.
func (s *Store) locationOf(r *record) (location, bool) {
	name, ours := strings.CutPrefix(r.Metadata.Name, s.Resource.Resource+".")
	return location{Namespace: r.Metadata.Namespace, Name: name}, ours
}

// Versioner returns the standard one.
func (s *Store) Versioner() storage.Versioner { return s.versioner }

// ReadinessCheck never fails: the store keeps no state to wait for.
func (*Store) ReadinessCheck() error { return nil }

// CompactRevision is 0, because the host does not tell how far it has compacted.
func (*Store) CompactRevision() int64 { return 0 }

// Get does a live read, so the result is never older than the resource version asked for.
func (s *Store) Get(ctx context.Context, key string, options storage.GetOptions, into runtime.Object) error {
	at, err := s.locate(key, false)
	if err != nil {
		return err
	}
	found, err := s.read(ctx, at, options.IgnoreNotFound)
	if err != nil && !storage.IsNotFound(err) {
		return err
	}
	if ahead := s.checkNotAhead(ctx, options.ResourceVersion, found.version); ahead != nil {
		return ahead
	}
	if err != nil {
		return err
	}
	return assign(into, found.object)
}

func (s *Store) read(ctx context.Context, at location, ignoreNotFound bool) (stored, error) {
	r, err := s.Definition.records.get(ctx, s.recordID(at))
	if err == nil {
		return s.unpack(ctx, at, r)
	}
	if err = s.translateError(ctx, err, at); ignoreNotFound && storage.IsNotFound(err) {
		return stored{object: s.New()}, nil
	}
	return stored{}, err
}

// assign copies the top level of an object into the caller's, which is of the same type.
func assign(into, object runtime.Object) error {
	target, err := conversion.EnforcePtr(into)
	if err == nil {
		target.Set(reflect.ValueOf(object).Elem())
	}
	return err
}
