package imagestream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/generic"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/image"
	"github.com/dc-apiserver/dc-apiserver/pkg/image/stream"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
)

var (
	tagResource = imagev1.Resource("imagestreamtags")
	tagKind     = imagev1.SchemeGroupVersion.WithKind("ImageStreamTag").GroupKind()
)

// tagREST is the view imagestreamtags.
type tagREST struct {
	base.View
	rest.TableConvertor
	streams *Storage
}

var (
	_ rest.Lister             = (*tagREST)(nil)
	_ rest.CreaterUpdater     = (*tagREST)(nil)
	_ rest.Patcher            = (*tagREST)(nil)
	_ rest.GracefulDeleter    = (*tagREST)(nil)
	_ rest.ShortNamesProvider = (*tagREST)(nil)
)

func (*tagREST) New() runtime.Object { return &imagev1.ImageStreamTag{} }

func (*tagREST) NewList() runtime.Object { return &imagev1.ImageStreamTagList{} }

func (*tagREST) ShortNames() []string { return []string{"istag"} }

func parseTag(ctx context.Context, name string) (stream.Reference, error) {
	ref := stream.Parse(genericrequest.NamespaceValue(ctx), name)
	if ref.Digest != "" || ref.String() != name {
		return ref, apierrors.NewBadRequest(fmt.Sprintf("the name of an image stream tag has the form STREAM:TAG, and %q has not", name))
	}
	return ref, nil
}

// tagView returns a tag as an ImageStreamTag that shares no memory with the stream. Its UID is empty if there is no such tag.
func tagView(s *imagev1.ImageStream, name string) *imagev1.ImageStreamTag {
	tag, history := stream.Tag(s, name), stream.History(s, name)
	if tag == nil && history == nil {
		return &imagev1.ImageStreamTag{}
	}
	view := &imagev1.ImageStreamTag{
		ObjectMeta: metav1.ObjectMeta{
			Name: s.Name + ":" + name, Namespace: s.Namespace, UID: s.UID, ResourceVersion: s.ResourceVersion, CreationTimestamp: s.CreationTimestamp, Labels: s.Labels,
		},
		Tag: tag, LookupPolicy: s.Spec.LookupPolicy,
	}
	if tag != nil {
		view.Annotations = tag.Annotations
	}
	if history != nil {
		view.Conditions = history.Conditions
	}
	if latest := stream.Latest(s, name); latest != nil {
		view.CreationTimestamp, view.Generation, view.Image = latest.Created, latest.Generation, *describe(latest, image.Details{})
	}
	return view.DeepCopy()
}

// Get returns NotFound until the tag has an image, because pipelines poll it to wait for one.
func (r *tagREST) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	ref, err := parseTag(ctx, name)
	if err != nil {
		return nil, err
	}
	found, err := r.streams.Read(ctx, ref.Stream, false)
	if found == nil || stream.Latest(found, ref.Tag) == nil {
		return nil, cmp.Or[error](err, apierrors.NewNotFound(tagResource, name))
	}
	view := tagView(found, ref.Tag)
	view.Image = *r.streams.inspect(ctx, found.Namespace, stream.Latest(found, ref.Tag))
	return view, nil
}

// List pages by streams, so a page may have more tags than its limit.
func (r *tagREST) List(ctx context.Context, options *metainternalversion.ListOptions) (runtime.Object, error) {
	ofStreams, selector := *options, cmp.Or(options.FieldSelector, fields.Everything())
	ofStreams.FieldSelector = nil
	listed, err := r.streams.List(ctx, &ofStreams)
	if err != nil {
		return nil, err
	}
	streams := listed.(*imagev1.ImageStreamList)
	list := &imagev1.ImageStreamTagList{ListMeta: metav1.ListMeta{ResourceVersion: streams.ResourceVersion, Continue: streams.Continue}, Items: []imagev1.ImageStreamTag{}}
	for i := range streams.Items {
		for _, history := range streams.Items[i].Status.Tags {
			if view := tagView(&streams.Items[i], history.Tag); len(history.Items) > 0 && selector.Matches(generic.ObjectMetaFieldsSet(&view.ObjectMeta, true)) {
				list.Items = append(list.Items, *view)
			}
		}
	}
	return list, nil
}

func (r *tagREST) Create(ctx context.Context, object runtime.Object, validate rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	wanted := object.(*imagev1.ImageStreamTag)
	return r.write(ctx, wanted.Name, options.DryRun, func(old *imagev1.ImageStreamTag) (*imagev1.ImageStreamTag, error) {
		if old.Tag != nil {
			return nil, apierrors.NewAlreadyExists(tagResource, wanted.Name)
		}
		return wanted.DeepCopy(), validate(ctx, wanted.DeepCopy())
	})
}

func (r *tagREST) Update(ctx context.Context, name string, update rest.UpdatedObjectInfo, validateCreate rest.ValidateObjectFunc,
	validateUpdate rest.ValidateObjectUpdateFunc, _ bool, options *metav1.UpdateOptions,
) (_ runtime.Object, created bool, _ error) {
	written, err := r.write(ctx, name, options.DryRun, func(old *imagev1.ImageStreamTag) (*imagev1.ImageStreamTag, error) {
		object, err := update.UpdatedObject(ctx, old)
		if err != nil {
			return nil, err
		}
		wanted := object.(*imagev1.ImageStreamTag)
		switch created = old.UID == ""; {
		case created:
			err = validateCreate(ctx, wanted.DeepCopy())
		case wanted.ResourceVersion != "" && wanted.ResourceVersion != old.ResourceVersion:
			err = apierrors.NewConflict(tagResource, name, errors.New(genericregistry.OptimisticLockErrorMsg))
		default:
			err = validateUpdate(ctx, wanted.DeepCopy(), old.DeepCopy())
		}
		return wanted, err
	})
	return written, created, err
}

func (r *tagREST) write(ctx context.Context, name string, dryRun []string, propose func(old *imagev1.ImageStreamTag) (*imagev1.ImageStreamTag, error)) (runtime.Object, error) {
	ref, err := parseTag(ctx, name)
	if err != nil {
		return nil, err
	}
	written, err := r.streams.edit(ctx, ref.Stream, dryRun, func(next, old *imagev1.ImageStream) error {
		before := tagView(old, ref.Tag)
		wanted, err := propose(before.DeepCopy())
		if err != nil {
			return err
		}
		if old.UID == "" {
			next.Labels, next.Spec.LookupPolicy = wanted.Labels, wanted.LookupPolicy
		}
		stream.SetTag(next, entryOf(wanted, before, ref.Tag))
		if errs := stream.Validate(next); len(errs) > 0 {
			return apierrors.NewInvalid(tagKind, name, apierror.First(errs))
		}
		if err := r.streams.authorizeSources(ctx, next, old); err != nil {
			return err
		}
		for _, tag := range stream.Request(next, old) {
			// Refuse a missing source now. Otherwise the promotion would take effect unexpectedly once the source appears.
			if err := r.streams.Sources().takeImage(ctx, next, tag); errors.As(err, new(MissingImageError)) {
				return apierrors.NewInvalid(tagKind, name, field.ErrorList{field.Invalid(field.NewPath("tag", "from", "name"), tag.From.Name, err.Error())})
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return tagView(written, ref.Tag), nil
}

// entryOf returns the tag's entry for the stream's spec. A write without tag keeps the source.
// Annotations can be in metadata or in tag; it takes whichever the user changed.
func entryOf(wanted, before *imagev1.ImageStreamTag, name string) imagev1.TagReference {
	entry := ptr.Deref(cmp.Or(wanted.Tag, before.Tag), imagev1.TagReference{})
	switch entry.Name = name; {
	case maps.Equal(wanted.Annotations, before.Annotations):
	case maps.Equal(entry.Annotations, before.Annotations):
		entry.Annotations = wanted.Annotations
	default:
		entry.Annotations = labels.Merge(entry.Annotations, wanted.Annotations)
	}
	return entry
}

// Delete removes the tag and its history.
func (r *tagREST) Delete(ctx context.Context, name string, validate rest.ValidateObjectFunc, options *metav1.DeleteOptions) (runtime.Object, bool, error) {
	ref, err := parseTag(ctx, name)
	if err != nil {
		return nil, false, err
	}
	_, err = r.streams.edit(ctx, ref.Stream, options.DryRun, func(next, old *imagev1.ImageStream) error {
		view, expected := tagView(old, ref.Tag), ptr.Deref(options.Preconditions, metav1.Preconditions{})
		if !stream.RemoveTag(next, ref.Tag) {
			return apierrors.NewNotFound(tagResource, name)
		}
		if err := (&storage.Preconditions{UID: expected.UID, ResourceVersion: expected.ResourceVersion}).Check(name, view); err != nil {
			return apierrors.NewConflict(tagResource, name, err)
		}
		return validate(ctx, view.DeepCopy())
	})
	if err != nil {
		return nil, false, err
	}
	return &metav1.Status{Status: metav1.StatusSuccess, Details: &metav1.StatusDetails{Name: name, Group: tagResource.Group, Kind: tagResource.Resource}}, true, nil
}
