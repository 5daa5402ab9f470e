package integration

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	appsscheme "github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned/scheme"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

func TestCrowdedBodiesAreRefused(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(fixture.Config("web", fixture.Manual))
	crowd := "[" + strings.Repeat("{},", 200_000) + "{}]"
	object := `{"apiVersion":"apps.openshift.io/v1","kind":"DeploymentConfig","metadata":{"name":"web"},"spec":{"triggers":` + crowd + `}}`
	inYAML := "kind: DeploymentConfig\nspec:\n  triggers:\n" + strings.Repeat("  - {}\n", 50_000)
	aliased := "a: &a [" + strings.Repeat("{}, ", 200) + "]\nb: &b [" + strings.Repeat("*a, ", 200) + "]\nspec: {triggers: *b}"
	var inProtobuf bytes.Buffer
	c.Must(protobuf.NewSerializer(appsscheme.Scheme, appsscheme.Scheme).Encode(fixture.Config("web", func(c *config) {
		c.Spec.Triggers = make([]appsv1.DeploymentTriggerPolicy, 100_000)
	}), &inProtobuf))

	for _, sent := range []struct{ verb, path, contentType, body string }{
		{"POST", "", runtime.ContentTypeJSON, object},
		{"POST", "", "", object},
		{"POST", "", runtime.ContentTypeYAML, inYAML},
		{"POST", "", runtime.ContentTypeYAML, aliased},
		{"POST", "", runtime.ContentTypeProtobuf, inProtobuf.String()},
		{"PUT", "web", runtime.ContentTypeJSON, object},
		{"PUT", "web/status", runtime.ContentTypeProtobuf, inProtobuf.String()},
		{"PUT", "web/scale", runtime.ContentTypeJSON, `{"metadata":{"ownerReferences":` + crowd + `}}`},
		{"POST", "web/instantiate", runtime.ContentTypeJSON, object},
		{"DELETE", "web", runtime.ContentTypeJSON, object},
		{"PATCH", "web", string(types.MergePatchType), object},
		{"PATCH", "web", string(types.StrategicMergePatchType), object},
		{"PATCH", "web", string(types.JSONPatchType), `[{"op":"add","path":"/spec/triggers","value":` + crowd + `}]`},
		{"PATCH", "web", string(types.ApplyYAMLPatchType), object},
		{"PATCH", "web", string(types.ApplyYAMLPatchType), inYAML},
	} {
		err := path(c, sent.verb, sent.path).SetHeader("Content-Type", sent.contentType).Body([]byte(sent.body)).Do(c.Context()).Error()
		if !apierrors.IsRequestEntityTooLargeError(err) || !strings.Contains(err.Error(), "it has more than") {
			t.Errorf("%s %s as %q: %.300v", sent.verb, sent.path, sent.contentType, err)
		}
	}
	doubling := "[" + strings.Repeat(`{"op":"copy","from":"/spec/template/spec","path":"/spec/template/spec/containers/0"},`, 30) + `{"op":"test","path":"/kind"}]`
	harness.Refused(t, errorOf(c.Configs.Patch(c.Context(), "web", types.JSONPatchType, []byte(doubling), metav1.PatchOptions{})), 422)
	harness.Equal(t, "generation", c.Get("web").Generation, 1)
}

func TestLargestConfigIsAccepted(t *testing.T) {
	c := cluster.Parallel(t)
	large := fixture.Config("web", fixture.Manual, fixture.Container(func(c *corev1.Container) {
		for i := range 4000 {
			c.Env = append(c.Env, corev1.EnvVar{Name: fmt.Sprint("VARIABLE_", i), Value: "some value"})
		}
	}))
	c.Feed("kubectl apply --server-side -f -", c.Manifest(large))
	harness.Equal(t, "replicas", c.Edit("web", fixture.Replicas(2)).Spec.Replicas, 2)
}

func TestErrorsAreBounded(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(fixture.Config("web", fixture.Manual))
	list := func(item string) string {
		var items []string
		for i := range 500 {
			items = append(items, fmt.Sprintf(item, i))
		}
		return strings.Join(items, ",")
	}
	for _, sent := range []struct {
		patchType types.PatchType
		fields    string
	}{
		{types.MergePatchType, `"spec":{"template":{"spec":{"containers":[` + list(`{"name":"-%d"}`) + `]}}}`},
		{types.MergePatchType, `"metadata":{"labels":{` + list(`"-%d":""`) + `}}`},
		{types.MergePatchType, `"metadata":{"labels":{"a":"` + strings.Repeat("-", 200_000) + `"}}`},
		{types.ApplyYAMLPatchType, `"metadata":{"name":"web"},"spec":{"template":{"spec":{"containers":[` + list(`{"name":"a%d","image":1}`) + `]}}}`},
	} {
		answer, err := path(c, "PATCH", "web").Param("fieldManager", "test").SetHeader("Content-Type", string(sent.patchType)).
			Body([]byte(`{"apiVersion":"apps.openshift.io/v1","kind":"DeploymentConfig",` + sent.fields + `}`)).DoRaw(c.Context())
		if err == nil || len(answer) > 100<<10 || !bytes.Contains(answer, []byte("left out")) {
			t.Errorf("%.60s is answered with %d bytes: %.300s", sent.fields, len(answer), answer)
		}
	}
}

func TestTriggersAreCapped(t *testing.T) {
	c := cluster.Parallel(t)
	harness.Refused(t, errorOf(tryCreate(c, slices.Repeat([]fixture.Edit{fixture.Follows("DockerImage", public.Host+"/app:1", true)}, 50)...)), 422, "spec.triggers", "51", "at most 50")
}

func TestLogStreamsAreLimited(t *testing.T) {
	c, neighbour := cluster.Parallel(t), cluster.Case(t)
	follow := func(c *harness.Case) (io.ReadCloser, error) {
		return path(c, "GET", "web", "log").Param("follow", "true").Stream(c.Context())
	}
	for _, each := range []*harness.Case{c, neighbour} {
		each.Create(fixture.Config("web", fixture.Image(fixture.ImageBroken)))
		each.Phase("web-1", revision.Running)
	}
	var open []io.ReadCloser
	for _, each := range append(slices.Repeat([]*harness.Case{c}, 64), neighbour) {
		stream, err := follow(each)
		c.Must(err)
		defer stream.Close()
		open = append(open, stream)
	}
	_, err := follow(c)
	harness.Refused(t, err, 429, "64 logs")
	c.Must(open[0].Close())
	c.Until("a closed log makes room", func() bool { return path(c, "GET", "web", "log").Do(c.Context()).Error() == nil })
}

// callWebhook registers an admission webhook for the namespace's objects, until the test ends.
func callWebhook(c *harness.Case, client admissionregistrationv1.WebhookClientConfig, rule admissionregistrationv1.RuleWithOperations) {
	registrations := c.Kube.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	c.OK(registrations.Create(c.Context(), &admissionregistrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: c.Namespace}, Webhooks: []admissionregistrationv1.ValidatingWebhook{{
			Name: "silent.example.com", ClientConfig: client,
			NamespaceSelector: ofNamespace(c), SideEffects: new(admissionregistrationv1.SideEffectClassNone), TimeoutSeconds: new(int32(30)),
			AdmissionReviewVersions: []string{"v1"}, Rules: []admissionregistrationv1.RuleWithOperations{rule},
		}},
	}, metav1.CreateOptions{}))
	c.Cleanup(func() {
		c.Must(registrations.Delete(context.WithoutCancel(c.Context()), c.Namespace, metav1.DeleteOptions{}))
	})
}

func TestHangingWebhookHoldsOnlyItsNamespacesWorkers(t *testing.T) {
	c, neighbour := cluster.Parallel(t), cluster.Case(t)
	var hangingHooks atomic.Int32
	silent := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		if review, _ := io.ReadAll(request.Body); bytes.Contains(review, []byte("-hook-pre")) {
			hangingHooks.Add(1)
			defer hangingHooks.Add(-1)
		}
		select {
		case <-request.Context().Done():
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(silent.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: silent.Certificate().Raw})
	callWebhook(c, admissionregistrationv1.WebhookClientConfig{URL: &silent.URL, CABundle: authority}, admissionregistrationv1.RuleWithOperations{
		Operations: []admissionregistrationv1.OperationType{"CREATE"},
		Rule:       admissionregistrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
	})
	c.Until("the webhook hangs", func() bool {
		_, err := c.Try("kubectl run probe --image=a --dry-run=server --request-timeout=1s", "")
		return err != nil
	})
	// There are more configs than a controller has workers.
	for i := range 25 {
		c.Create(fixture.Config(fmt.Sprint("web", i), fixture.Hook("pre", abort, "true")))
	}
	neighbour.Deploy(fixture.Config("web"))
	c.Until("five workers wait for the webhook", func() bool { return hangingHooks.Load() == 5 })
}

func TestUnreachableWebhookNamesNetworkPolicy(t *testing.T) {
	c := cluster.Parallel(t)
	hangsUp := httptest.NewUnstartedServer(nil)
	hangsUp.Config.ErrorLog, hangsUp.Config.ConnState = log.New(io.Discard, "", 0), func(conn net.Conn, _ http.ConnState) { _ = conn.Close() }
	hangsUp.Start()
	defer hangsUp.Close()
	callWebhook(c, admissionregistrationv1.WebhookClientConfig{URL: new("https://" + hangsUp.Listener.Addr().String())}, onConfigs("deploymentconfigs"))
	c.Until("the webhook is called", func() bool { return errorOf(tryCreate(c)) != nil })
	harness.Refused(t, errorOf(tryCreate(c)), 500, "silent.example.com", "dc-apiserver pods in the namespace dc-system", "NetworkPolicy")
}

func TestFieldThatTheHostDropsGetsAWarning(t *testing.T) {
	c := cluster.Parallel(t)
	harness.Equal(t, "warned", strings.Contains(c.Feed("kubectl create -f -", c.Manifest(fixture.Config("plain", fixture.Manual))), "Warning"), false)
	// The test cluster has the first field's feature gate off, and is older than the second.
	harness.Contains(t, c.Feed("kubectl create -f -", c.Manifest(fixture.Config("web", fixture.Manual, func(c *config) {
		c.Spec.Template.Spec.HostnameOverride = new("web")
		c.Spec.Template.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: new("web")}
	}))), "spec.template.spec.hostnameOverride: this cluster drops", "spec.template.spec.schedulingGroup: this cluster drops")
}
