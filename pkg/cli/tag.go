package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/image/stream"
)

type tagFlags struct {
	dryRun
	source                              string
	remove, alias, reference, scheduled bool
}

func (p *plugin) tag() *cobra.Command {
	command := &cobra.Command{
		Use:   "tag SOURCE [NAMESPACE/]STREAM:TAG...",
		Short: "Point tags of image streams at an image",
		Long: "The source is [NAMESPACE/]STREAM:TAG or [NAMESPACE/]STREAM@DIGEST if that stream exists, and else an image in a registry.\n" +
			"A tag of a stream is copied by its digest. An image in a registry is imported before the command returns.",
		Example: "  kubectl dc tag registry.example.com/shop/web:1.4 web:test\n  kubectl dc tag web:test prod/web:live\n  kubectl dc tag -d web:old",
		Args:    cobra.MinimumNArgs(1),
	}
	var o tagFlags
	flags := command.Flags()
	o.addFlag(flags)
	flags.StringVar(&o.source, "source", "", "What the source is, where its name leaves that open: docker, istag or isimage")
	flags.BoolVarP(&o.remove, "delete", "d", false, "Remove these tags, and take no source")
	flags.BoolVar(&o.alias, "alias", false, "Follow the source, which is another tag of the same stream, as it changes")
	flags.BoolVar(&o.reference, "reference", false, "Record the image's name as it is, without asking its registry")
	flags.BoolVar(&o.scheduled, "scheduled", false, "Poll the registry, so that the tag follows the image")
	command.MarkFlagsMutuallyExclusive("delete", "alias", "reference", "scheduled")
	command.RunE = p.online(func(ctx context.Context, args []string) error {
		if o.remove {
			return p.removeTags(ctx, args, o)
		}
		if len(args) < 2 {
			return errors.New("give a source and at least one tag to point at it")
		}
		from, err := p.tagSource(ctx, args[0], o)
		if err != nil {
			return err
		}
		var errs []error
		for _, arg := range args[1:] {
			errs = append(errs, p.setTag(ctx, p.streamReference(arg), from, o))
		}
		return errors.Join(errs...)
	})
	return command
}

func (p *plugin) streamReference(arg string) stream.Reference {
	if namespace, name, qualified := strings.Cut(arg, "/"); qualified {
		return stream.Parse(namespace, name)
	}
	return stream.Parse(p.namespace, arg)
}

// streamsError replaces the 404 of a cluster that serves no image streams with advice.
func streamsError(err error) error {
	if apierror.IsUnserved(err) {
		return errors.New("the cluster serves no image streams; install dc-apiserver with apis.imageStreams=true")
	}
	return err
}

func (p *plugin) tagSource(ctx context.Context, arg string, o tagFlags) (*corev1.ObjectReference, error) {
	if !slices.Contains([]string{"", "docker", "istag", "isimage"}, o.source) {
		return nil, errors.New("--source must be docker, istag or isimage")
	}
	ref, inRegistry := p.streamReference(arg), &corev1.ObjectReference{Kind: imagev1.KindDockerImage, Name: arg}
	suitsStream := len(utilvalidation.IsDNS1123Label(ref.Stream.Namespace))+len(stream.ValidateName(ref.Stream.Name, nil)) == 0
	mustBeStream := o.alias || o.source != "" && o.source != "docker"
	if !mustBeStream && (o.source == "docker" || !suitsStream || o.scheduled || o.reference) {
		return inRegistry, nil
	}
	source, err := p.images.ImageV1().ImageStreams(ref.Stream.Namespace).Get(ctx, ref.Stream.Name, metav1.GetOptions{})
	switch {
	case apierror.IsUnserved(err):
		return nil, streamsError(err)
	case apierrors.IsNotFound(err) && !mustBeStream:
		// A mistyped stream must not put a stranger's image from Docker Hub into production.
		return nil, fmt.Errorf("the image stream %s does not exist; for an image in a registry, name the registry or add --source=docker", ref.Stream)
	case err != nil:
		return nil, err
	case o.alias:
		return &corev1.ObjectReference{Kind: imagev1.KindImageStreamTag, Namespace: ref.Stream.Namespace, Name: ref.String()}, nil
	}
	event, err := stream.Find(source, ref)
	if err != nil {
		return nil, err
	}
	if event.Image == "" {
		return &corev1.ObjectReference{Kind: imagev1.KindDockerImage, Name: event.DockerImageReference}, nil
	}
	return &corev1.ObjectReference{Kind: imagev1.KindImageStreamImage, Namespace: ref.Stream.Namespace, Name: source.Name + "@" + event.Image}, nil
}

func (p *plugin) setTag(ctx context.Context, to stream.Reference, from *corev1.ObjectReference, o tagFlags) error {
	tag := imagev1.TagReference{Name: to.Tag, From: from, Reference: o.reference, Generation: new(int64(0)), ImportPolicy: imagev1.TagImportPolicy{Scheduled: o.scheduled}}
	switch {
	case o.alias && stream.Parse(from.Namespace, from.Name).Stream != to.Stream:
		return fmt.Errorf("%s cannot be an alias of %s, which is in another stream", to, from.Name)
	case stream.Imports(&tag):
		return p.importTags(ctx, to.Stream, []imagev1.TagReference{tag}, o.dryRun)
	}
	tags := p.images.ImageV1().ImageStreamTags(to.Stream.Namespace)
	if before, err := p.images.ImageV1().ImageStreams(to.Stream.Namespace).Get(ctx, to.Stream.Name, metav1.GetOptions{}); err == nil {
		tag.Annotations = ptr.Deref(stream.Tag(before, to.Tag), tag).Annotations
	}
	written, err := tags.Update(ctx, &imagev1.ImageStreamTag{ObjectMeta: metav1.ObjectMeta{Name: to.String(), Annotations: tag.Annotations}, Tag: &tag}, metav1.UpdateOptions{DryRun: o.option()})
	if err != nil {
		return streamsError(err)
	}
	_, err = fmt.Fprintf(p.Out, "%s: %s%s\n", p.label(written), cmp.Or(written.Image.DockerImageReference, "follows "+from.Name), o.suffix())
	return err
}

// importTags has the server ask the registries now, and fails for each tag that got no image.
func (p *plugin) importTags(ctx context.Context, key types.NamespacedName, tags []imagev1.TagReference, dry dryRun) error {
	var errs []error
	for batch := range slices.Chunk(tags, stream.MaxImports) {
		request := &imagev1.ImageStreamImport{ObjectMeta: metav1.ObjectMeta{Name: key.Name}, Spec: imagev1.ImageStreamImportSpec{Import: true}}
		for _, tag := range batch {
			request.Spec.Images = append(request.Spec.Images, imagev1.ImageImportSpec{
				From: *tag.From, To: &corev1.LocalObjectReference{Name: tag.Name}, ImportPolicy: tag.ImportPolicy, ReferencePolicy: tag.ReferencePolicy,
			})
		}
		answer, err := p.images.ImageV1().ImageStreamImports(key.Namespace).Create(ctx, request, metav1.CreateOptions{DryRun: dry.option()})
		if err != nil {
			return streamsError(err)
		}
		for _, outcome := range answer.Status.Images {
			label := p.label(&metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name + ":" + outcome.Tag})
			if outcome.Image == nil {
				errs = append(errs, fmt.Errorf("%s: %s", label, outcome.Status.Message))
			} else {
				fmt.Fprintf(p.Out, "%s: %s%s\n", label, outcome.Image.DockerImageReference, dry.suffix())
			}
		}
	}
	return errors.Join(errs...)
}

func (p *plugin) removeTags(ctx context.Context, args []string, o tagFlags) error {
	var errs []error
	for _, arg := range args {
		ref := p.streamReference(arg)
		if !strings.Contains(arg, ":") {
			errs = append(errs, fmt.Errorf("%q names no tag; give STREAM:TAG", arg))
		} else if err := p.images.ImageV1().ImageStreamTags(ref.Stream.Namespace).Delete(ctx, ref.String(), metav1.DeleteOptions{DryRun: o.option()}); err != nil {
			errs = append(errs, streamsError(err))
		} else {
			fmt.Fprintf(p.Out, "%s: deleted%s\n", arg, o.suffix())
		}
	}
	return errors.Join(errs...)
}
