package dashboard

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	projectv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/project/v1"
)

// scope is where the user may watch configs.
type scope struct {
	// namespaces has only metav1.NamespaceAll for a user who may watch all.
	namespaces []string
	// guessed says that the user may see others that could not be found.
	guessed bool
}

func (d *Dashboard) findScope(ctx context.Context) (found scope, _ error) {
	candidates := d.Namespaces
	if len(candidates) == 0 {
		if err := d.mayList(ctx, metav1.NamespaceAll); !apierrors.IsForbidden(err) {
			return scope{namespaces: []string{metav1.NamespaceAll}}, err
		}
		if candidates = d.listNamespaces(ctx); candidates == nil {
			candidates, found.guessed = d.Known, true
		}
	}
	candidates = sets.List(sets.New(candidates...))
	errs := make([]error, len(candidates))
	workqueue.ParallelizeUntil(ctx, 16, len(candidates), func(i int) { errs[i] = d.mayList(ctx, candidates[i]) })
	for i, err := range errs {
		switch {
		case err == nil:
			found.namespaces = append(found.namespaces, candidates[i])
		case len(d.Namespaces) > 0 || !apierrors.IsForbidden(err):
			return scope{}, err
		}
	}
	return found, ctx.Err()
}

// followScope finds the namespaces that a user gains and loses. No watch tells of those. It asks less often where each look takes many requests.
func (d *Dashboard) followScope(ctx context.Context) {
	for len(d.Namespaces) == 0 && !slices.Contains(d.fleet.scope().namespaces, metav1.NamespaceAll) {
		started := time.Now()
		if found, err := d.findScope(ctx); err == nil {
			d.fleet.setScope(ctx, found)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(max(10*time.Second, 100*time.Since(started))):
		}
	}
}

func (d *Dashboard) mayList(ctx context.Context, namespace string) error {
	_, err := d.Client.Apps.DeploymentConfigs(namespace).List(ctx, metav1.ListOptions{Limit: 1})
	if apierror.IsUnserved(err) {
		return fmt.Errorf("this cluster does not serve DeploymentConfigs; install dc-apiserver, or choose another --context: %w", err)
	}
	return err
}

// listNamespaces returns nil if the user may list neither projects nor namespaces.
func (d *Dashboard) listNamespaces(ctx context.Context) []string {
	for _, path := range []string{"/apis/" + projectv1.SchemeGroupVersion.String() + "/projects", "/api/v1/namespaces"} {
		var list metav1.PartialObjectMetadataList
		body, err := d.Client.Kube.CoreV1().RESTClient().Get().AbsPath(path).SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
		if err != nil || json.Unmarshal(body, &list) != nil {
			continue
		}
		names := []string{}
		for _, item := range list.Items {
			names = append(names, item.Name)
		}
		return names
	}
	return nil
}
