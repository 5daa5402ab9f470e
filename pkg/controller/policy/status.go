package policy

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/controller"
	"github.com/dc-apiserver/dc-apiserver/pkg/release/policy"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

var _ controller.Syncer = (*Source)(nil)

// Sync writes the conditions of the policy of this name. Only the leader starts rollouts, so Ready says that it enforces this generation.
func (s *Source) Sync(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	all, object, now := *s.all.Load(), s.object(key.Name), time.Now()
	at := slices.IndexFunc(all, func(p *policy.Policy) bool { return p.Name == key.Name })
	if at < 0 || object == nil || object.GetUID() != all[at].UID {
		return 0, nil
	}
	p, alone := all[at], all[at:at+1]
	ready := metav1.Condition{Type: policyv1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Enforced", ObservedGeneration: p.Generation}
	if p.Invalid != nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, "Invalid", revision.OneLine("it holds every rollout that it selects: "+p.Invalid.Error())
	}
	frozen := metav1.Condition{Type: policyv1.ConditionFrozen, Status: metav1.ConditionFalse, Reason: "NoFreeze", ObservedGeneration: p.Generation}
	if hold := alone.FreezeAt(now); hold.Reason != "" {
		frozen.Status, frozen.Reason, frozen.Message = metav1.ConditionTrue, hold.Reason, hold.Message
	}

	var status policyv1.ReleasePolicyStatus
	stored, _, _ := unstructured.NestedMap(object.Object, "status")
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored, &status); err != nil {
		status = policyv1.ReleasePolicyStatus{}
	}
	if readyChanged := meta.SetStatusCondition(&status.Conditions, ready); !meta.SetStatusCondition(&status.Conditions, frozen) && !readyChanged {
		return alone.NextChange(now), nil
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&status)
	if err != nil {
		return 0, err
	}
	object = object.DeepCopy()
	object.Object["status"] = fields
	_, err = s.client.Resource(policyv1.ReleasePolicies).UpdateStatus(ctx, object, metav1.UpdateOptions{})
	return alone.NextChange(now), apierror.IgnoreNotFound(err)
}
