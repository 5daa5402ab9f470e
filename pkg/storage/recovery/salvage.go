package recovery

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/configstore"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/records"
)

// Salvage returns the records.Config.Salvage for configs. It rebuilds a config with a damaged record from its revisions.
func Salvage(host kubernetes.Interface) func(context.Context, records.Damage) (runtime.Object, error) {
	return func(ctx context.Context, damage records.Damage) (runtime.Object, error) {
		list, err := host.CoreV1().ReplicationControllers(damage.Object.Namespace).List(ctx, metav1.ListOptions{LabelSelector: revision.ConfigLabel})
		if err != nil {
			return nil, err
		}
		var controllers []*corev1.ReplicationController
		for i := range list.Items {
			if list.Items[i].Labels[revision.ConfigLabel] == damage.Object.Name {
				controllers = append(controllers, &list.Items[i])
			}
		}
		standIn := standIn(damage, controllers)
		recordEvent(ctx, host, standIn.Put, warningEvent{
			reason: reasonRecovered, once: "damaged-" + damage.ResourceVersion,
			message: fmt.Sprintf("Its record cannot be decoded (%s). %s", revision.OneLine(damage.Cause.Error()), standIn.Message),
		})
		return configstore.Internal(standIn.Put)
	}
}

func standIn(damage records.Damage, controllers []*corev1.ReplicationController) repair {
	rebuilt := plan(observed{Controllers: controllers})
	if len(rebuilt) == 0 {
		return repair{Put: placeholder(damage), Message: "It has no revision to be rebuilt from; delete it, and apply its manifest again"}
	}
	if checkStorable(rebuilt[0].Put) != nil {
		// Rebuild from the revisions' pod templates instead of their encoded configs.
		for _, rc := range controllers {
			delete(rc.Annotations, revision.EncodedConfigAnnotation)
		}
		rebuilt = plan(observed{Controllers: controllers})
	}
	return rebuilt[0]
}

// placeholder is an empty config for users to see and delete. It starts no rollout, and is the same on every replica.
func placeholder(damage records.Damage) *appsv1.DeploymentConfig {
	config := &appsv1.DeploymentConfig{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: damage.Object.Namespace, Name: damage.Object.Name, Generation: 1, CreationTimestamp: damage.Created,
			UID: damage.StandInUID(),
		},
		Spec: appsv1.DeploymentConfigSpec{Template: &corev1.PodTemplateSpec{}, Triggers: appsv1.DeploymentTriggerPolicies{}},
	}
	appsv1.SetObjectDefaults_DeploymentConfig(config)
	return config
}
