// Package requestlimit bounds the memory that one request can cost the server, in its body and in its response.
package requestlimit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"reflect"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/dc-apiserver/dc-apiserver/pkg/limits/tenantlimit"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/valuecount"
)

const (
	// MaxBodyBytes is the limit of every Kubernetes API server.
	MaxBodyBytes = 3 << 20
	// MaxCopiedBytes bounds what the copy operations of a JSON patch may add. The patch's own size does not show that.
	MaxCopiedBytes = 32 << 10

	// A body above any of these counts as large, and only a few large ones are served at a time. Real configs are far smaller.
	largeBytes, largeObjects, largeValues = 128 << 10, 1000, 10_000
	largePerNamespace, largeInAll         = 1, 4
	largeWait                             = 10 * time.Second
)

// bodyLimit is enough for the largest valid config with its managed fields.
var bodyLimit = valuecount.Count{Values: 150_000, Objects: 20_000, LongestList: 5000, TextBytes: MaxBodyBytes}

type bodyFilter struct {
	next       http.Handler
	schemes    []*runtime.Scheme
	serializer runtime.NegotiatedSerializer

	namespaceSlots *tenantlimit.Semaphores[string]
	allSlots       *semaphore.Weighted
}

// WithBodyLimit refuses a body with too many values before it is decoded. The schemes list the kinds that a body may have.
func WithBodyLimit(next http.Handler, serializer runtime.NegotiatedSerializer, schemes ...*runtime.Scheme) http.Handler {
	return &bodyFilter{
		next: next, schemes: schemes, serializer: serializer,
		namespaceSlots: tenantlimit.NewSemaphores[string](largePerNamespace), allSlots: semaphore.NewWeighted(largeInAll),
	}
}

func (f *bodyFilter) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	if request.Method == http.MethodGet || request.ContentLength == 0 {
		f.next.ServeHTTP(response, request)
	} else if err := f.serveBody(response, request); err != nil {
		responsewriters.ErrorNegotiated(err, f.serializer, metav1.Unversioned, response, request)
	}
}

func (f *bodyFilter) serveBody(response http.ResponseWriter, request *http.Request) error {
	start, err := io.ReadAll(io.LimitReader(request.Body, largeBytes+1))
	if err != nil {
		return apierrors.NewBadRequest("reading the body: " + err.Error())
	}
	if len(start) <= largeBytes {
		count, err := f.count(request, start)
		if err != nil {
			return err
		}
		if count.Objects <= largeObjects && count.Values <= largeValues && count.TextBytes <= largeBytes {
			f.pass(response, request, start)
			return nil
		}
	}

	release, err := f.awaitSlot(request.Context())
	if err != nil {
		return err
	}
	defer release()
	body, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(start), request.Body), MaxBodyBytes+1))
	if err != nil {
		return apierrors.NewBadRequest("reading the body: " + err.Error())
	}
	if len(body) > MaxBodyBytes {
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("limit is %d", MaxBodyBytes))
	}
	if _, err = f.count(request, body); err == nil {
		f.pass(response, request, body)
	}
	return err
}

func (f *bodyFilter) pass(response http.ResponseWriter, request *http.Request, body []byte) {
	request.Body = io.NopCloser(bytes.NewReader(body))
	f.next.ServeHTTP(response, request)
}

func (f *bodyFilter) awaitSlot(ctx context.Context) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, largeWait)
	defer cancel()
	info, _ := genericrequest.RequestInfoFrom(ctx)
	if releaseOwn, acquired := f.namespaceSlots.Acquire(ctx, info.Namespace); acquired {
		if f.allSlots.Acquire(ctx, 1) == nil {
			return func() {
				f.allSlots.Release(1)
				releaseOwn()
			}, nil
		}
		releaseOwn()
	}
	return nil, apierrors.NewTooManyRequests("too many large requests are being served; try again", 1)
}

func (f *bodyFilter) count(request *http.Request, body []byte) (count valuecount.Count, err error) {
	mediaType, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type"))
	switch {
	case mediaType == runtime.ContentTypeProtobuf:
		count, err = f.countProtobuf(body)
	case strings.HasSuffix(mediaType, "yaml"):
		count, err = valuecount.YAML(body, bodyLimit)
	default:
		count, err = valuecount.JSON(body, bodyLimit)
	}
	if errors.As(err, new(valuecount.Exceeded)) {
		return count, apierrors.NewRequestEntityTooLargeError(err.Error())
	}
	if err != nil {
		return count, apierrors.NewBadRequest("decoding the body: " + err.Error())
	}
	return count, nil
}

// countProtobuf returns the highest count over all types that the body could be. Its kind may be empty, and then comes from the URL.
func (f *bodyFilter) countProtobuf(body []byte) (most valuecount.Count, err error) {
	var envelope runtime.Unknown
	if err := envelope.Unmarshal(bytes.TrimPrefix(body, []byte("k8s\x00"))); err != nil {
		return most, err
	}
	candidates := sets.New[reflect.Type]()
	for _, scheme := range f.schemes {
		for kind, goType := range scheme.AllKnownTypes() {
			if kind.Version != runtime.APIVersionInternal && (envelope.Kind == "" || envelope.Kind == kind.Kind) {
				candidates.Insert(goType)
			}
		}
	}
	err = fmt.Errorf("this API has no kind %q", envelope.Kind)
	for goType := range candidates {
		count, countErr := valuecount.Protobuf(envelope.Raw, goType, bodyLimit)
		if errors.As(countErr, new(valuecount.Exceeded)) {
			return count, countErr
		}
		if err != nil {
			err = countErr
		}
		most.Objects, most.Values = max(most.Objects, count.Objects), max(most.Values, count.Values)
	}
	return most, err
}
