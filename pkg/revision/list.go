package revision

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/ownership"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision/change"
)

// List is a config's revisions, oldest first.
type List []*Revision

// Owned picks the config's revisions from the ReplicationControllers of its namespace, except those being deleted.
func Owned(config *appsv1.DeploymentConfig, controllers []*corev1.ReplicationController) List {
	var list List
	for _, rc := range controllers {
		r := From(rc)
		if r != nil && r.ConfigName == config.Name && r.Labelled() && ownership.BelongsTo(rc, config) && rc.DeletionTimestamp == nil {
			list = append(list, r)
		}
	}
	slices.SortFunc(list, func(a, b *Revision) int { return cmp.Compare(a.Number, b.Number) })
	return list
}

// Fetch reads the config's revisions from the cluster, for callers without a cache.
func Fetch(ctx context.Context, client corev1client.ReplicationControllersGetter, config *appsv1.DeploymentConfig) (List, error) {
	found, err := client.ReplicationControllers(config.Namespace).List(ctx,
		metav1.ListOptions{LabelSelector: labels.Set{ConfigLabel: config.Name}.String()})
	if err != nil {
		return nil, fmt.Errorf("listing the revisions of %s: %w", config.Name, err)
	}
	controllers := make([]*corev1.ReplicationController, len(found.Items))
	for i := range found.Items {
		controllers[i] = &found.Items[i]
	}
	return Owned(config, controllers), nil
}

// Watch calls see with the revision of this number, at first and after each change, until see returns done.
// While the config has no revision of that number, see gets nil.
func Watch(ctx context.Context, client corev1client.CoreV1Interface, config *appsv1.DeploymentConfig, number int64, see func(*Revision) (done bool, err error)) error {
	source := cache.NewListWatchFromClient(client.RESTClient(), "replicationcontrollers", config.Namespace,
		fields.OneTermEqualSelector(metav1.ObjectNameField, Name(config.Name, number)))
	missing := func(store cache.Store) (bool, error) {
		if len(store.ListKeys()) > 0 {
			return false, nil
		}
		return see(nil)
	}
	_, err := watchtools.UntilWithSync(ctx, source, &corev1.ReplicationController{}, missing, func(event watch.Event) (bool, error) {
		if event.Type == watch.Deleted {
			return see(nil)
		}
		return see(Owned(config, []*corev1.ReplicationController{event.Object.(*corev1.ReplicationController)}).Newest())
	})
	return err
}

// Get returns the revision of this number, or nil.
func (l List) Get(number int64) *Revision {
	return l.NewestWhere(func(r *Revision) bool { return r.Number == number })
}

// Newest returns the revision with the highest number, or nil.
func (l List) Newest() *Revision {
	return l.NewestWhere(func(*Revision) bool { return true })
}

// Serving returns the revision that runs outside a rollout, or nil: the newest Complete one. One that has
// pods and an unreadable phase counts too, so that a mistyped annotation does not scale the application down.
func (l List) Serving() *Revision {
	return l.NewestWhere(func(r *Revision) bool { return r.Phase() == Complete || r.Phase() == Unknown && r.Size() > 0 })
}

// NewestWhere returns the newest revision that matches, or nil.
func (l List) NewestWhere(matches func(*Revision) bool) *Revision {
	for _, r := range slices.Backward(l) {
		if matches(r) {
			return r
		}
	}
	return nil
}

// CopiesOfUndo maps the config's ConfigMaps and Secrets to the copies of the revision that its undo returns to.
// It is empty for any other change.
func (l List) CopiesOfUndo(config *appsv1.DeploymentConfig) map[references.Object]string {
	if earlier := l.Get(change.Of(config).BackTo); earlier != nil && earlier.HasCopies() {
		if was, err := earlier.SharedConfig(); err == nil && SameTemplate(config, was) {
			return earlier.Copies()
		}
	}
	return map[references.Object]string{}
}
