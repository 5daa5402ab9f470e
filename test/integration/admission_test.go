package integration

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	restclient "k8s.io/client-go/rest"

	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

func ofNamespace(c *harness.Case) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: c.Namespace}}
}

func onConfigs(resources ...string) admissionregistrationv1.RuleWithOperations {
	return admissionregistrationv1.RuleWithOperations{
		Operations: []admissionregistrationv1.OperationType{"CREATE", "UPDATE"},
		Rule:       admissionregistrationv1.Rule{APIGroups: []string{"apps.openshift.io"}, APIVersions: []string{"v1"}, Resources: resources},
	}
}

func tryCreate(c *harness.Case, edits ...fixture.Edit) (*config, error) {
	return c.Configs.Create(c.Context(), fixture.Config("probe", edits...), metav1.CreateOptions{DryRun: []string{"All"}})
}

func TestWebhooks(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web"))
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			t.Error(err)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Message: "no " + review.Request.SubResource}}
		if r.URL.Path == "/mutate" {
			review.Response.Allowed, review.Response.PatchType = true, new(admissionv1.PatchTypeJSONPatch)
			review.Response.Patch = []byte(`[{"op":"replace","path":"/spec/replicas","value":7}]`)
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	defer webhook.Close()
	at := func(path string) admissionregistrationv1.WebhookClientConfig {
		return admissionregistrationv1.WebhookClientConfig{
			URL: new(webhook.URL + path), CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw}),
		}
	}
	registrations, named := c.Kube.AdmissionregistrationV1(), metav1.ObjectMeta{Name: c.Namespace}
	harmless := new(admissionregistrationv1.SideEffectClassNone)
	c.OK(registrations.MutatingWebhookConfigurations().Create(c.Context(), &admissionregistrationv1.MutatingWebhookConfiguration{
		ObjectMeta: named, Webhooks: []admissionregistrationv1.MutatingWebhook{{
			Name: "mutate.example.com", ClientConfig: at("/mutate"), NamespaceSelector: ofNamespace(c), SideEffects: harmless,
			AdmissionReviewVersions: []string{"v1"}, Rules: []admissionregistrationv1.RuleWithOperations{onConfigs("deploymentconfigs")},
		}},
	}, metav1.CreateOptions{}))
	subresources := onConfigs("deploymentconfigs/scale", "deploymentconfigs/instantiate", "deploymentconfigs/rollback", "deploymentconfigs/cancel", "deploymentconfigs/retry")
	c.OK(registrations.ValidatingWebhookConfigurations().Create(c.Context(), &admissionregistrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: named, Webhooks: []admissionregistrationv1.ValidatingWebhook{{
			Name: "refuse.example.com", ClientConfig: at("/refuse"), NamespaceSelector: ofNamespace(c), SideEffects: harmless,
			AdmissionReviewVersions: []string{"v1"}, Rules: []admissionregistrationv1.RuleWithOperations{subresources},
		}},
	}, metav1.CreateOptions{}))

	c.Until("the mutating webhook is called", func() bool {
		created, err := tryCreate(c)
		return err == nil && created.Spec.Replicas == 7
	})
	c.Until("the validating webhook is called", func() bool {
		output, _ := c.Try("kubectl scale dc/web --replicas=1", "")
		return strings.Contains(output, "no scale")
	})
	for _, subresource := range []string{"instantiate", "rollback", "cancel", "retry"} {
		harness.Refused(t, path(c, "POST", "web", subresource).Body([]byte(`{"name":"web"}`)).Do(c.Context()).Error(), 400, "no "+subresource)
	}
}

// denyUnless binds a policy, named after the test's namespace, to the configs there.
func denyUnless(c *harness.Case, expression, message string) {
	registrations, named := c.Kube.AdmissionregistrationV1(), metav1.ObjectMeta{Name: c.Namespace}
	c.OK(registrations.ValidatingAdmissionPolicies().Create(c.Context(), &admissionregistrationv1.ValidatingAdmissionPolicy{
		ObjectMeta: named, Spec: admissionregistrationv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionregistrationv1.MatchResources{
				NamespaceSelector: ofNamespace(c),
				ResourceRules:     []admissionregistrationv1.NamedRuleWithOperations{{RuleWithOperations: onConfigs("deploymentconfigs")}},
			},
			Validations: []admissionregistrationv1.Validation{{Expression: expression, Message: message}},
		},
	}, metav1.CreateOptions{}))
	c.OK(registrations.ValidatingAdmissionPolicyBindings().Create(c.Context(), &admissionregistrationv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: named, Spec: admissionregistrationv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: c.Namespace, ValidationActions: []admissionregistrationv1.ValidationAction{admissionregistrationv1.Deny},
		},
	}, metav1.CreateOptions{}))
}

func TestAdmissionPolicy(t *testing.T) {
	c := cluster.Parallel(t)
	denyUnless(c, "object.spec.replicas < 5", "too many")
	c.Until("the policy refuses", func() bool {
		return strings.Contains(fmt.Sprint(errorOf(tryCreate(c, fixture.Replicas(5)))), "too many")
	})
	c.OK(tryCreate(c))
}

func TestObjectQuota(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(fixture.Config("one", fixture.Manual))
	c.Run("kubectl create quota configs --hard=count/deploymentconfigs.apps.openshift.io=1")
	c.Until("the quota refuses a second", func() bool { return strings.Contains(fmt.Sprint(errorOf(tryCreate(c))), "exceeded quota") })
}

func TestNamespaceLifecycle(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web"))
	c.Run("kubectl delete namespace " + c.Namespace)
	harness.Refused(t, errorOf(c.Configs.Get(c.Context(), "web", metav1.GetOptions{})), 404)
	c.Until("a new config is refused", func() bool { return apierrors.IsNotFound(errorOf(tryCreate(c))) })
}

func TestRoles(t *testing.T) {
	c := cluster.Parallel(t)
	c.Deploy(fixture.Config("web"))
	requests := []string{"GET ", "GET status", "GET scale", "GET log", "PATCH ", "PATCH scale", "POST instantiate", "POST rollback", "POST cancel", "POST retry", "POST approve", "PATCH status"}
	for role, allowed := range map[string]int{"stranger": 0, "view": 4, "edit": 10, "admin": 11} {
		c.Run(fmt.Sprintf("kubectl create rolebinding %s --clusterrole=%[1]s --user=%[1]s", role))
		// The server caches a denial, so ask the host until it has seen the binding.
		c.Until("the binding applies", func() bool {
			_, err := c.Try("kubectl auth can-i get deploymentconfigs --as="+role, "")
			return err == nil || allowed == 0
		})
		for i, line := range requests {
			verb, subresource, _ := strings.Cut(line, " ")
			err := path(c, verb, "web", subresource).Param("rollout", "true").SetHeader("Impersonate-User", role).
				SetHeader("Content-Type", string(types.MergePatchType)).Body([]byte("{}")).Do(c.Context()).Error()
			if apierrors.IsForbidden(err) != (i >= allowed) {
				t.Errorf("%s as %s: %v", line, role, err)
			}
		}
	}
}

func TestAuditLog(t *testing.T) {
	c := cluster.Parallel(t)
	c.Create(fixture.Config("audited", fixture.Manual))
	want := fmt.Sprintf(`"resource":"deploymentconfigs","namespace":%q,"name":"audited"`, c.Namespace)
	c.Until("the audit log has the request", func() bool {
		logged, err := os.ReadFile(auditLog)
		return err == nil && strings.Contains(string(logged), want)
	})
}

// direct is a client of the server itself, which trusts only what the APIService publishes.
func direct(c *harness.Case) *http.Client {
	client, err := restclient.HTTPClientFor(&restclient.Config{TLSClientConfig: restclient.TLSClientConfig{CAData: c.PublishedCAs(), ServerName: harness.ServerName}})
	c.Must(err)
	return client
}

func getDirectly(c *harness.Case, path string, header http.Header) (code int, answer http.Header, body string) {
	get, err := http.NewRequestWithContext(c.Context(), http.MethodGet, fmt.Sprintf("https://127.0.0.1:%d%s", server.Port, path), nil)
	c.Must(err)
	get.Header = header
	response, err := direct(c).Do(get)
	c.Must(err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	c.Must(err)
	return response.StatusCode, response.Header, string(content)
}

func asAdmin(c *harness.Case) http.Header {
	return http.Header{"Authorization": {"Bearer " + c.Config.BearerToken}}
}

func TestPriorityAndFairness(t *testing.T) {
	c := cluster.Parallel(t)
	exempt, err := c.Kube.FlowcontrolV1().FlowSchemas().Get(c.Context(), "exempt", metav1.GetOptions{})
	c.Must(err)
	_, answer, _ := getDirectly(c, "/apis/apps.openshift.io/v1/deploymentconfigs?limit=1", asAdmin(c))
	harness.Equal(t, "flow schema", answer.Get(flowcontrolv1.ResponseHeaderMatchedFlowSchemaUID), string(exempt.UID))
}

func TestOnlyTheHostMayVouchForAUser(t *testing.T) {
	c := cluster.Parallel(t)
	code, _, _ := getDirectly(c, "/apis/apps.openshift.io/v1/deploymentconfigs", http.Header{"X-Remote-User": {"admin"}, "X-Remote-Group": {"system:masters"}})
	harness.Equal(t, "code", code, http.StatusForbidden)
}
