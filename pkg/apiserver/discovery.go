package apiserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/handover"
)

const (
	// hostDiscoveryPeriod is how often the host reads an APIService's discovery document, unless the APIService changes.
	hostDiscoveryPeriod = time.Minute
	discoveryPoll       = 500 * time.Millisecond
	// discoveryAnnotation changes an APIService, and means nothing else.
	discoveryAnnotation = extension.Prefix + "discovery-requested-at"
)

// keepDiscoveryFresh covers the upgrade that turns a group on. The host may then read the discovery document
// of an old replica, which lacks the group, and kubectl would not know its resources until the host reads again.
func (h *hostCluster) keepDiscoveryFresh(ctx context.Context, groups []string) {
	if len(groups) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, hostDiscoveryPeriod)
	defer cancel()
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := h.refreshUnknownGroups(ctx, groups); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Cannot have the host read the discovery document again")
		}
	}, discoveryPoll)
}

func (h *hostCluster) refreshUnknownGroups(ctx context.Context, groups []string) error {
	_, lists, err := h.client.Discovery().ServerGroupsAndResourcesWithContext(ctx)
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, discoveryAnnotation, time.Now().UTC().Format(time.RFC3339Nano))
	var failures []error
	for _, group := range groups {
		// The host does not mark such a group as stale. It lists it without resources.
		known := func(list *metav1.APIResourceList) bool {
			return list.GroupVersion == group+"/v1" && len(list.APIResources) > 0
		}
		if !slices.ContainsFunc(lists, known) {
			_, err := h.dynamic.Resource(handover.APIServices).Patch(ctx, "v1."+group, types.MergePatchType, patch, metav1.PatchOptions{})
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}
