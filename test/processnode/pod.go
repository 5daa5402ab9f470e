package processnode

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/simnode"
)

// prober verifies no certificate, as the kubelet does not.
var prober = &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}

// Pod is a pod's one container.
type Pod struct {
	*localcluster.Process
	Name    string
	Port    int
	DataDir string

	uid       types.UID
	address   string
	serving   atomic.Bool
	terminate sync.Once
}

// Serving reports whether the Service sends new connections to the pod.
func (p *Pod) Serving() bool { return p.serving.Load() }

// sync takes one step towards the pod's object, which is nil once it is gone.
func (p *Pod) sync(ctx context.Context, client kubernetes.Interface, object *corev1.Pod) (err error) {
	if object == nil {
		p.serving.Store(false)
		p.Signal(os.Kill)
		return nil
	}
	pods := client.CoreV1().Pods(object.Namespace)
	switch running := p.Running(); {
	case object.DeletionTimestamp != nil && running:
		p.serving.Store(false)
		p.terminate.Do(func() { go p.Signal(syscall.SIGTERM) })
	case object.DeletionTimestamp != nil:
		p.serving.Store(false)
		err = pods.Delete(ctx, object.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(p.uid))})
	case running:
		ready := object.Spec.Containers[0].ReadinessProbe != nil && p.probe(ctx)
		if p.serving.Store(ready); object.Status.Phase != corev1.PodRunning || object.Status.ContainerStatuses[0].Ready != ready {
			object = simnode.Running(object, ready)
			object.Status.PodIP, object.Status.PodIPs = p.address, []corev1.PodIP{{IP: p.address}}
			_, err = pods.UpdateStatus(ctx, object, metav1.UpdateOptions{})
		}
	case object.Spec.RestartPolicy == corev1.RestartPolicyAlways:
		p.serving.Store(false)
		err = p.Start()
	case object.Status.Phase != corev1.PodSucceeded && object.Status.Phase != corev1.PodFailed:
		_, err = pods.UpdateStatus(ctx, simnode.Ended(object, int32(p.ExitCode())), metav1.UpdateOptions{})
	}
	return err
}

func (p *Pod) probe(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("https://127.0.0.1:%d/readyz", p.Port), nil)
	if err != nil {
		return false
	}
	response, err := prober.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}
