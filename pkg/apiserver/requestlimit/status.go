package requestlimit

import (
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	maxCauses       = 100
	maxCauseBytes   = 2 << 10
	maxMessageBytes = 32 << 10
)

// WithShortErrors limits the size of every Status that the serializer writes. Otherwise validation and server-side apply
// would report every mistake, and quote values of any length.
func WithShortErrors(serializer runtime.NegotiatedSerializer) runtime.NegotiatedSerializer {
	return shortErrors{serializer}
}

type shortErrors struct{ runtime.NegotiatedSerializer }

func (s shortErrors) EncoderForVersion(encoder runtime.Encoder, version runtime.GroupVersioner) runtime.Encoder {
	return statusEncoder{s.NegotiatedSerializer.EncoderForVersion(encoder, version).(runtime.EncoderWithAllocator)}
}

type statusEncoder struct{ runtime.EncoderWithAllocator }

func (e statusEncoder) Encode(object runtime.Object, out io.Writer) error {
	return e.EncoderWithAllocator.Encode(shorten(object), out)
}

func (e statusEncoder) EncodeWithAllocator(object runtime.Object, out io.Writer, allocator runtime.MemoryAllocator) error {
	return e.EncoderWithAllocator.EncodeWithAllocator(shorten(object), out, allocator)
}

func shorten(object runtime.Object) runtime.Object {
	status, isStatus := object.(*metav1.Status)
	if !isStatus {
		return object
	}
	status = status.DeepCopy()
	status.Message = elide(status.Message, maxMessageBytes)
	if details := status.Details; details != nil {
		details.Causes = details.Causes[:min(len(details.Causes), maxCauses)]
		for i := range details.Causes {
			cause := &details.Causes[i]
			cause.Field, cause.Message = elide(cause.Field, maxCauseBytes), elide(cause.Message, maxCauseBytes)
		}
	}
	return status
}

// elide cuts out the middle of a text, because an error has the field first, then the value, and the rule last.
func elide(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s ... (%d bytes left out) ... %s", text[:limit/2], len(text)-limit, text[len(text)-limit/2:]), "")
}
