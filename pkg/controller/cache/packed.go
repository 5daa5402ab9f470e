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

// packedRevision is the cached form of a revision that is not rolling out: its pod template and encoded config are compressed.
// In BenchmarkPacking that takes a revision from 17 kB to 7 kB, which 10,000 configs need to fit the chart's memory limit.
type packedRevision struct {
	// ReplicationController is the outline: the revision without those two.
	*corev1.ReplicationController
	compressed []byte

	lock sync.Mutex
	// unpacked lets syncs share one decoded copy until the next garbage collection. Without it, each sync of a config
	// with ten old revisions allocates 275 kB instead of 1 kB in BenchmarkPacking.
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
	// Copy the result, because the encoder's buffer is sized for the worst case.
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
