// Package harness gives a test a namespace of its own on a running cluster, and ways to act and wait in it.
package harness

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	restclient "k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned"
	appsclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/typed/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

const (
	patience = 2 * time.Minute
	interval = 100 * time.Millisecond
)

// Cluster is where tests run.
type Cluster struct {
	Kubeconfig string
	Config     *restclient.Config
}

// Case is one test's view of the cluster. Its methods fail the test on any error.
type Case struct {
	*testing.T
	Cluster
	Namespace string
	Kube      kubernetes.Interface
	Apps      versioned.Interface
	Configs   appsclient.DeploymentConfigInterface
	Pods      corev1client.PodInterface
	RCs       corev1client.ReplicationControllerInterface
}

// Parallel is Case for a test that runs beside others.
func (cluster Cluster) Parallel(t *testing.T) *Case {
	t.Helper()
	t.Parallel()
	return cluster.Case(t)
}

// Case makes a namespace, and deletes it when the test ends.
func (cluster Cluster) Case(t *testing.T) *Case {
	t.Helper()
	c := (&Case{T: t, Cluster: cluster, Kube: kubernetes.NewForConfigOrDie(cluster.Config), Apps: versioned.NewForConfigOrDie(cluster.Config)}).In("test-" + utilrand.String(8))
	core := c.Kube.CoreV1()
	c.OK(core.Namespaces().Create(c.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.Namespace}}, metav1.CreateOptions{}))
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		if t.Failed() {
			c.describe(ctx)
		}
		_ = core.Namespaces().Delete(ctx, c.Namespace, metav1.DeleteOptions{}) // Some tests delete it themselves.
	})
	c.Until("the default service account exists", func() bool {
		_, err := core.ServiceAccounts(c.Namespace).Get(c.Context(), "default", metav1.GetOptions{})
		return err == nil
	})
	return c
}

// In is the same test in a namespace that it neither makes nor deletes.
func (c *Case) In(namespace string) *Case {
	other, core := *c, c.Kube.CoreV1()
	other.Namespace, other.Configs, other.Pods, other.RCs = namespace, c.Apps.AppsV1().DeploymentConfigs(namespace), core.Pods(namespace), core.ReplicationControllers(namespace)
	return &other
}

func (c *Case) describe(ctx context.Context) {
	if configs, err := c.Configs.List(ctx, metav1.ListOptions{}); err == nil {
		for _, config := range configs.Items[:min(len(configs.Items), 3)] {
			status, _ := yaml.Marshal(config.Status)
			c.Logf("status of %s:\n%s", config.Name, status)
		}
	}
	if controllers, err := c.RCs.List(ctx, metav1.ListOptions{Limit: 5}); err == nil {
		for _, rc := range controllers.Items {
			c.Logf("%s: %d replicas, %s, %s", rc.Name, *rc.Spec.Replicas, rc.Annotations[revision.PhaseAnnotation], rc.Annotations[revision.StateAnnotation])
		}
	}
}

// Must fails the test on an error.
func (c *Case) Must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// OK is Must for a call whose result is of no interest.
func (c *Case) OK(_ runtime.Object, err error) {
	c.Helper()
	c.Must(err)
}

// Until waits for something to become true.
func (c *Case) Until(what string, probe func() bool) {
	c.Helper()
	for deadline := time.Now().Add(patience); !probe(); time.Sleep(interval) {
		if time.Now().After(deadline) {
			c.Fatalf("waited in vain until %s", what)
		}
	}
}

// Holds checks that something stays true for a while.
func (c *Case) Holds(what string, span time.Duration, probe func() bool) {
	c.Helper()
	for deadline := time.Now().Add(span); time.Now().Before(deadline); time.Sleep(interval) {
		if !probe() {
			c.Fatalf("it stopped being true that %s", what)
		}
	}
}

// Equal fails the test with the difference.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// Contains fails the test unless the text has these parts in this order.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	remainder := text
	for _, part := range parts {
		var found bool
		if _, remainder, found = strings.Cut(remainder, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
	}
}

// Refused fails the test unless the error has this HTTP code and these parts.
func Refused(t testing.TB, err error, code int32, parts ...string) {
	t.Helper()
	var status apierrors.APIStatus
	if !errors.As(err, &status) || status.Status().Code != code {
		t.Fatalf("got the error %v, want one with code %d", err, code)
	}
	Contains(t, err.Error(), parts...)
}
