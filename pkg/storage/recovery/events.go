package recovery

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/version"
)

const (
	reasonRecovered = "Recovered"
	reasonSkipped   = "RecoverySkipped"
)

// warningEvent is a warning about a config, for its events and for the server's log.
type warningEvent struct {
	reason, message string
	// once, if set, fixes the event's name, so that it is created only once however many replicas and reads report it.
	once string
}

// recordEvent creates the event directly, because an EventRecorder drops events when its queue is full.
func recordEvent(ctx context.Context, host kubernetes.Interface, config *appsv1.DeploymentConfig, n warningEvent) {
	now, name := metav1.Now(), metav1.ObjectMeta{GenerateName: config.Name + "-"}
	if n.once != "" {
		name = metav1.ObjectMeta{Name: config.Name + "-" + n.once}
	}
	_, err := host.CoreV1().Events(config.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta: name,
		InvolvedObject: corev1.ObjectReference{
			APIVersion: appsv1.SchemeGroupVersion.String(), Kind: appsv1.ConfigKind.Kind, Namespace: config.Namespace, Name: config.Name, UID: config.UID,
		},
		Type: corev1.EventTypeWarning, Reason: n.reason, Message: n.message, Source: corev1.EventSource{Component: version.Component},
		Count: 1, FirstTimestamp: now, LastTimestamp: now,
	}, metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		klog.FromContext(ctx).Info("Recovering a config", "config", klog.KObj(config), "outcome", n.message, "eventSent", err == nil)
	}
}
