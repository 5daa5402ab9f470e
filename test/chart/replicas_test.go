package chart

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"testing"

	kubeappsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	restclient "k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned"
	appsclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/typed/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/version"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
	"github.com/dc-apiserver/dc-apiserver/test/processnode"
	"github.com/dc-apiserver/dc-apiserver/test/tools"
)

func TestTwoReplicas(t *testing.T) {
	r := start(t)
	r.helm("install dc-apiserver " + currentChart + " --create-namespace --set kubeSystemRoleBinding=false")
	_, err := r.Kube.RbacV1().RoleBindings(metav1.NamespaceSystem).Get(t.Context(), "dc-apiserver-authentication-reader", metav1.GetOptions{})
	harness.Refused(t, err, http.StatusNotFound)
	r.Create(fixture.Config("counter", fixture.Manual))
	replicas := r.node.Endpoints()
	harness.Equal(t, "replicas", len(replicas), 2)

	// A client reads its write through the other replica.
	clients := []appsclient.DeploymentConfigInterface{r.directly(replicas[0]), r.directly(replicas[1])}
	for count := range 40 {
		r.Must(r.writeAndRead(clients[count%2], clients[1-count%2], count))
	}

	// A restart fails no request, and no rollout. A hidden retry would count as a failure.
	r.Deploy(fixture.Config("web", fixture.Replicas(3), fixture.Bounds("1", "0")))
	leases, err := r.Kube.CoordinationV1().Leases(localcluster.Namespace).Watch(t.Context(), metav1.SingleObject(metav1.ObjectMeta{Name: version.Component}))
	r.Must(err)
	defer leases.Stop()
	strict := restclient.CopyConfig(r.Config)
	strict.Wrap(func(next http.RoundTripper) http.RoundTripper { return mustSucceed{next, t} })
	throughHost := versioned.NewForConfigOrDie(strict).AppsV1().DeploymentConfigs(r.Namespace)
	stop := r.repeat(func(count int) error { return r.writeAndRead(throughHost, throughHost, count) })
	r.Edit("web", fixture.Version(2), fixture.MinReady(2))
	r.system.Run("kubectl rollout restart deployment/dc-apiserver")
	r.awaitServer()
	stop()
	harness.Equal(t, "old replicas that run", []bool{replicas[0].Running(), replicas[1].Running()}, []bool{false, false})
	r.RolledOut("web", 2)

	// The leader gave up its lease, so that no successor had to wait for it to expire.
	var holders []string
	for len(holders) < 2 {
		holder := ptr.Deref((<-leases.ResultChan()).Object.(*coordinationv1.Lease).Spec.HolderIdentity, "")
		holders = slices.Compact(append(holders, holder))
	}
	harness.Equal(t, "holder after the first leader", holders[1], "")
}

func (r rig) directly(pod *processnode.Pod) appsclient.DeploymentConfigInterface {
	config := restclient.CopyConfig(r.Config)
	config.Host, config.ServerName, config.CAData = fmt.Sprint("https://127.0.0.1:", pod.Port), harness.ServerName, r.PublishedCAs()
	return versioned.NewForConfigOrDie(config).AppsV1().DeploymentConfigs(r.Namespace)
}

const countAnnotation = "example.com/count"

func (r rig) writeCount(configs appsclient.DeploymentConfigInterface, count int) (*appsv1.DeploymentConfig, error) {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"%d"}}}`, countAnnotation, count)
	return configs.Patch(r.Context(), "counter", types.MergePatchType, patch, metav1.PatchOptions{})
}

func (r rig) writeAndRead(writer, reader appsclient.DeploymentConfigInterface, count int) error {
	if _, err := r.writeCount(writer, count); err != nil {
		return err
	}
	list, err := reader.List(r.Context(), metav1.ListOptions{})
	if err != nil {
		return err
	}
	config, err := reader.Get(r.Context(), "counter", metav1.GetOptions{})
	if err != nil {
		return err
	}
	for _, read := range []string{list.Items[0].Annotations[countAnnotation], config.Annotations[countAnnotation]} {
		if read != strconv.Itoa(count) {
			return fmt.Errorf("wrote %d and read %s", count, read)
		}
	}
	return nil
}

type mustSucceed struct {
	next http.RoundTripper
	t    *testing.T
}

func (m mustSucceed) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := m.next.RoundTrip(request)
	if err == nil && response.StatusCode != http.StatusOK {
		m.t.Errorf("%s %s: %s", request.Method, request.URL.Path, response.Status)
	}
	return response, err
}

func TestHungReplicaLeavesTheServiceInTime(t *testing.T) {
	helm, err := tools.Find(t.Context(), "helm")
	if err != nil {
		t.Fatal(err)
	}
	manifest, err := exec.CommandContext(t.Context(), helm, "template", currentChart, "--show-only", "templates/deployment.yaml").Output()
	var deployment kubeappsv1.Deployment
	if err := errors.Join(err, yaml.Unmarshal(manifest, &deployment)); err != nil {
		t.Fatal(err)
	}
	// The hang may begin just after a probe. One more second is left for the endpoints to follow.
	probe := deployment.Spec.Template.Spec.Containers[0].ReadinessProbe
	if seconds := probe.PeriodSeconds + cmp.Or(probe.FailureThreshold, 3)*max(probe.TimeoutSeconds, probe.PeriodSeconds); seconds > 4 {
		t.Errorf("the kubelet may take %d seconds to find it unready", seconds)
	}
}
