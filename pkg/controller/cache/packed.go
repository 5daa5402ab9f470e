package cache

import (
	"maps"
	"sync"
	"weak"

	"github.com/klauspost/compress/s2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// packedRevision stands in the cache for a revision that is not rolling out. Its pod template and its encoded config
// are most of its size, repeat each other and are seldom read, so they are kept compressed.
type packedRevision struct {
	// ReplicationController is the outline: the revision without those two.
	*corev1.ReplicationController
	compressed []byte

	lock sync.Mutex
	// unpacked lets the syncs of one rollout share a copy, until the next garbage collection.
	unpacked weak.Pointer[corev1.ReplicationController]
}

func pack(rc *corev1.ReplicationController) (*packedRevision, error) {
	outline, bulk := *rc, corev1.ReplicationController{Spec: corev1.ReplicationControllerSpec{Template: rc.Spec.Template}}
	outline.Spec.Template = nil
	if config, has := rc.Annotations[revision.EncodedConfigAnnotation]; has {
		metav1.SetMetaDataAnnotation(&bulk.ObjectMeta, revision.EncodedConfigAnnotation, config)
		outline.Annotations = maps.Clone(rc.Annotations)
		delete(outline.Annotations, revision.EncodedConfigAnnotation)
	}
	encoded, err := bulk.Marshal()
	if err != nil {
		return nil, err
	}
	// The encoder's buffer has room for the worst case.
	compressed := append([]byte(nil), s2.Encode(nil, encoded)...)
	return &packedRevision{ReplicationController: &outline, compressed: compressed}, nil
}

func (p *packedRevision) unpack() *corev1.ReplicationController {
	p.lock.Lock()
	defer p.lock.Unlock()
	if rc := p.unpacked.Value(); rc != nil {
		return rc
	}
	// Neither decoding can fail, since pack wrote the bytes.
	var bulk corev1.ReplicationController
	encoded, err := s2.Decode(nil, p.compressed)
	utilruntime.Must(err)
	utilruntime.Must(bulk.Unmarshal(encoded))
	rc := new(*p.ReplicationController)
	if rc.Spec.Template = bulk.Spec.Template; bulk.Annotations != nil {
		maps.Copy(bulk.Annotations, rc.Annotations)
		rc.Annotations = bulk.Annotations
	}
	p.unpacked = weak.Make(rc)
	return rc
}

// outlineOf returns a cached object as its API type, without unpacking it.
func outlineOf[T any](cached any) T {
	if packed, is := cached.(*packedRevision); is {
		cached = packed.ReplicationController
	}
	return cached.(T)
}

func wholeRC(cached any) *corev1.ReplicationController {
	if packed, is := cached.(*packedRevision); is {
		return packed.unpack()
	}
	return cached.(*corev1.ReplicationController)
}
