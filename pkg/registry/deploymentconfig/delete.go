package deploymentconfig

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/util/dryrun"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/copyclient"
	"github.com/dc-apiserver/dc-apiserver/pkg/ownership"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

// Delete removes the Namespace from the owners of the config's dependents, and then deletes the config. Package ownership says why.
func (s *Storage) Delete(ctx context.Context, name string, validate rest.ValidateObjectFunc, options *metav1.DeleteOptions) (runtime.Object, bool, error) {
	return s.Store.Delete(ctx, name, s.thenUnprotect(validate, options), options)
}

// DeleteCollection does the same for each config.
func (s *Storage) DeleteCollection(ctx context.Context, validate rest.ValidateObjectFunc, options *metav1.DeleteOptions, chosen *metainternalversion.ListOptions) (runtime.Object, error) {
	return s.Store.DeleteCollection(ctx, s.thenUnprotect(validate, options), options, chosen)
}

// thenUnprotect unprotects the dependents after admission, the last step before a deletion is stored. It may run more than once.
func (s *Storage) thenUnprotect(validate rest.ValidateObjectFunc, options *metav1.DeleteOptions) rest.ValidateObjectFunc {
	return func(ctx context.Context, object runtime.Object) error {
		if err := validate(ctx, object); err != nil || dryrun.IsDryRun(options.DryRun) {
			return err
		}
		config := asV1(object)
		// Only on the first deletion: later, an update could put back owner references that the garbage collector is removing.
		if config.DeletionTimestamp != nil {
			return nil
		}
		switch err := s.host.unprotectDependents(ctx, config); {
		case err != nil && base.Orphans(config, options):
			return apierrors.NewServiceUnavailable(fmt.Sprintf("%s is not deleted, because its pods could not be kept: %v", config.Name, err))
		case err != nil:
			// The config controller deletes what is still protected once the config is gone.
			klog.FromContext(ctx).V(2).Info("Deleting a config whose dependents are still protected", "config", klog.KObj(config), "reason", err)
		}
		return nil
	}
}

func (h Host) unprotectDependents(ctx context.Context, config *appsv1.DeploymentConfig) error {
	return retry.RetryOnConflict(revisionRetries, func() error {
		controllers := h.Client.CoreV1().ReplicationControllers(config.Namespace)
		revisions, err := revision.Fetch(ctx, h.Client.CoreV1(), config)
		if err != nil {
			return err
		}
		var writes errgroup.Group
		writes.SetLimit(4)
		for _, r := range revisions {
			if ownership.NeedsUnprotect(r, config, time.Now()) {
				ownership.Unprotect(r, config, time.Now())
				writes.Go(func() error {
					_, err := controllers.Update(ctx, r.ReplicationController, metav1.UpdateOptions{})
					return apierror.IgnoreNotFound(err)
				})
			}
		}
		if config.Annotations[extension.CopiesAnnotation] != "" || slices.ContainsFunc(revisions, (*revision.Revision).HasCopies) {
			writes.Go(func() error { return h.unprotectCopies(ctx, config) })
		}
		return writes.Wait()
	})
}

func (h Host) unprotectCopies(ctx context.Context, config *appsv1.DeploymentConfig) error {
	client := copyclient.Client{Metadata: h.Metadata}
	found, err := client.List(ctx, types.NamespacedName{Namespace: config.Namespace, Name: config.Name})
	if err != nil {
		return err
	}
	for _, stored := range found {
		if !ownership.NeedsUnprotect(&stored, config, time.Now()) {
			continue
		}
		next := stored
		ownership.Unprotect(&next, config, time.Now())
		if err := client.UpdateMetadata(ctx, stored, next); apierror.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
