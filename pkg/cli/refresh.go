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
	"k8s.io/utils/ptr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	appsscheme "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/scheme"
	"github.com/dc-apiserver/dc-apiserver/pkg/image/stream"
	"github.com/dc-apiserver/dc-apiserver/pkg/userclient"
)

func (p *plugin) refresh() *cobra.Command {
	command := &cobra.Command{
		Use:   "refresh (NAME | is/STREAM | STREAM:TAG)...",
		Short: "Ask the registry now, and not at the next poll",
		Long: "For a config, resolves its automatic image triggers and starts a rollout if an image is new.\n" +
			"For an image stream or one of its tags, imports again. A name alone is a config, or else a stream.",
		Example: "  docker push registry.example.com/shop/web:stable && kubectl dc refresh web && kubectl dc status web\n  kubectl dc refresh is/web",
		Args:    cobra.MinimumNArgs(1), ValidArgsFunction: p.completeNames,
	}
	var dry dryRun
	dry.addFlag(command.Flags())
	command.RunE = p.online(func(ctx context.Context, args []string) error {
		var errs []error
		for _, arg := range args {
			errs = append(errs, p.refreshOne(ctx, arg, dry))
		}
		return errors.Join(errs...)
	})
	return command
}

func (p *plugin) refreshOne(ctx context.Context, arg string, dry dryRun) error {
	target, tag, _ := strings.Cut(arg, ":")
	name, notStream := nameOf(target, []string{"is", "imagestream", "imagestreams", "istag", "imagestreamtag", "imagestreamtags"})
	var noConfig error
	if notStream != nil || arg == name {
		config, err := p.get(ctx, arg)
		if err == nil {
			return p.refreshConfig(ctx, config, dry)
		}
		if noConfig = err; notStream != nil || !apierrors.IsNotFound(err) {
			return err
		}
	}
	found, err := p.images.ImageV1().ImageStreams(p.namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return cmp.Or(noConfig, streamsError(err))
	}
	tags := importedTags(found, tag)
	if len(tags) == 0 {
		return fmt.Errorf("%s has no tag whose source is a registry", arg)
	}
	return p.importTags(ctx, stream.KeyOf(found), tags, dry)
}

// importedTags lists the tags that come from a registry: all, or the one that a tag is or follows.
func importedTags(s *imagev1.ImageStream, only string) []imagev1.TagReference {
	tags := slices.Clone(s.Spec.Tags)
	for _, history := range s.Status.Tags {
		if repository := s.Spec.DockerImageRepository; repository != "" && ptr.Deref(stream.Tag(s, history.Tag), imagev1.TagReference{}).From == nil {
			tags = append(tags, imagev1.TagReference{Name: history.Tag, From: &corev1.ObjectReference{Kind: imagev1.KindDockerImage, Name: repository + ":" + history.Tag}})
		}
	}
	return slices.DeleteFunc(tags, func(tag imagev1.TagReference) bool {
		return !stream.Imports(&tag) || only != "" && tag.Name != stream.Origin(s, only)
	})
}

// warningList gathers the server's warnings.
type warningList []error

func (w *warningList) HandleWarningHeader(_ int, _, text string) { *w = append(*w, errors.New(text)) }

// refreshConfig imports the config's stream tags again, except those in other namespaces, and then resolves its triggers.
func (p *plugin) refreshConfig(ctx context.Context, config *appsv1.DeploymentConfig, dry dryRun) error {
	automatic := slices.DeleteFunc(config.Spec.ImageTriggers(), func(params *appsv1.DeploymentTriggerImageChangeParams) bool { return !params.Automatic })
	if len(automatic) == 0 {
		return fmt.Errorf("%s has no automatic image trigger; 'kubectl dc latest' resolves a manual one", config.Name)
	}
	for _, params := range automatic {
		if params.From.Kind == appsv1.KindDockerImage || cmp.Or(params.From.Namespace, config.Namespace) != config.Namespace {
			continue
		}
		ref := stream.Parse(config.Namespace, params.From.Name)
		found, err := p.images.ImageV1().ImageStreams(config.Namespace).Get(ctx, ref.Stream.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			continue // Where streams are not served, no role covers them.
		}
		if err == nil {
			err = p.importTags(ctx, ref.Stream, importedTags(found, ref.Tag), dry)
		}
		if err != nil {
			return err
		}
	}
	// If a registry fails for a trigger that already has an image, the server only warns. Make that an error, so that a pipeline stops.
	var unanswered warningList
	started := &appsv1.DeploymentConfig{}
	request := &appsv1.DeploymentRequest{Name: config.Name, Latest: true, ExcludeTriggers: []appsv1.DeploymentTriggerType{appsv1.DeploymentTriggerOnConfigChange}}
	err := p.apps.AppsV1().RESTClient().Post().Namespace(config.Namespace).Resource("deploymentconfigs").Name(config.Name).SubResource("instantiate").
		VersionedParams(&metav1.CreateOptions{DryRun: dry.option()}, appsscheme.ParameterCodec).Body(request).WarningHandler(&unanswered).Do(ctx).Into(started)
	if err = cmp.Or(userclient.Refusal(err), errors.Join(unanswered...)); err != nil {
		return fmt.Errorf("%s: %w", config.Name, err)
	}
	outcome := "it has its triggers' latest images"
	if started.Name != "" {
		outcome = fmt.Sprint("started revision ", started.Status.LatestVersion)
	}
	_, err = fmt.Fprintf(p.Out, "%s: %s%s\n", config.Name, outcome, dry.suffix())
	return err
}
