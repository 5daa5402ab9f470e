package imagestream

import (
	"context"
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/warning"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/image/stream"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
)

// serverStrategy applies to the server's own writes of a stream. The strategy for users builds on it.
type serverStrategy struct {
	base.Strategy
	warnOfMoved func(context.Context, []stream.Reference)
}

func (s serverStrategy) PrepareForCreate(ctx context.Context, object runtime.Object) {
	s.PrepareForUpdate(ctx, object, &imagev1.ImageStream{})
}

func (s serverStrategy) PrepareForUpdate(ctx context.Context, object, stored runtime.Object) {
	s.finish(ctx, object.(*imagev1.ImageStream), stored.(*imagev1.ImageStream), nil)
}

func (s serverStrategy) finish(ctx context.Context, next, old *imagev1.ImageStream, restoredTags sets.Set[string]) {
	if next.Generation = old.Generation; old.UID == "" || !equality.Semantic.DeepEqual(next.Spec, old.Spec) {
		next.Generation++
	}
	stream.Settle(next, time.Now())
	var by string
	if user, isRequest := genericrequest.UserFrom(ctx); isRequest {
		by = user.GetName()
		if moved := stream.Moved(next, old); len(moved) > 0 {
			s.warnOfMoved(ctx, moved)
		}
	}
	stream.SaveTags(next, old, restoredTags, by)
}

func (serverStrategy) Validate(_ context.Context, object runtime.Object) field.ErrorList {
	return apierror.First(stream.Validate(object.(*imagev1.ImageStream)))
}

func (s serverStrategy) ValidateUpdate(ctx context.Context, object, _ runtime.Object) field.ErrorList {
	return s.Validate(ctx, object)
}

// strategy is for a user's write of a whole stream.
type strategy struct {
	serverStrategy
	storage *Storage
}

func (strategy) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	return base.ResetFields(imagev1.SchemeGroupVersion, "status")
}

func (s strategy) PrepareForCreate(ctx context.Context, object runtime.Object) {
	s.PrepareForUpdate(ctx, object, &imagev1.ImageStream{})
}

func (s strategy) PrepareForUpdate(ctx context.Context, object, stored runtime.Object) {
	next, old := object.(*imagev1.ImageStream), stored.(*imagev1.ImageStream)
	sent := *next
	sent.Annotations = maps.Clone(next.Annotations)
	if next.Status = *old.Status.DeepCopy(); len(stream.Validate(next)) > 0 {
		return // Validation will refuse it, so read no other streams for it.
	}
	sources, asking := s.storage.Sources(), stream.Request(next, old)
	restored := stream.TakeUp(next, old, &sent, asking, time.Now())
	for _, tag := range asking {
		if err := sources.takeImage(ctx, next, tag); err != nil {
			warning.AddWarning(ctx, "", fmt.Sprintf("the tag %s has to wait: %v", tag.Name, err))
		}
	}
	if next.Spec.LookupPolicy.Local && !old.Spec.LookupPolicy.Local {
		warning.AddWarning(ctx, "", "spec.lookupPolicy.local has no effect; give the workloads that use this stream an image trigger")
	}
	s.finish(ctx, next, old, restored)
}
