package pipelines

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	templatev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/template/v1"
	templateclient "github.com/dc-apiserver/dc-apiserver/pkg/generated/template/versioned"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
)

const oldTemplate = `
apiVersion: template.openshift.io/v1
kind: Template
metadata: {name: shop}
message: The user is ${USER}.
labels: {template: shop}
parameters:
  - {name: IMAGE, required: true}
  - {name: COUNT, value: "2"}
  - {name: USER, generate: expression, from: "user[0-9]{4}"}
objects:
  - {apiVersion: v1, kind: BuildConfig, metadata: {name: web}}
  - {apiVersion: v1, kind: ImageStream, metadata: {name: app}, spec: {tags: [{name: latest, from: {kind: DockerImage, name: "${IMAGE}"}}]}}
  - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: "80"}]}}
  - {apiVersion: v1, kind: Route, metadata: {name: web}, spec: {host: shop.example.com, to: {name: web}}}
  - apiVersion: v1
    kind: DeploymentConfig
    metadata: {name: web, namespace: elsewhere}
    spec:
      replicas: ${COUNT}
      triggers: [{type: ConfigChange}, {type: ImageChange, imageChangeParams: {automatic: true, containerNames: [app], from: {kind: ImageStreamTag, name: "app:latest"}}}]
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: app, image: " ", env: [{name: USER, value: "${USER}"}]}]}
`

func TestProcessAndApplyTwice(t *testing.T) {
	c := cluster.Parallel(t)
	source, pinned := push(c, "latest")
	output, _ := c.Try("oc process -f -", oldTemplate)
	harness.Contains(t, output, "IMAGE: it is required")
	for range 2 {
		warnings, list, _ := strings.Cut(c.Feed("oc process -f - -p USER=shop -p IMAGE="+source, oldTemplate), "{\n")
		harness.Contains(t, warnings, "Warning: left out: BuildConfig/web", "Route/web: it is now an Ingress", "v1 is now apps.openshift.io/v1")
		c.Feed("oc apply -f -", "{"+list)
		runs(c, 1, pinned)
	}
	c.StaysAt("web", 1)
	c.AwaitSizes(harness.Sizes{"web-1": 2})
	harness.Equal(t, "host", c.Run("kubectl get ingress -l template=shop -o jsonpath={..host}"), "shop.example.com")
}

func TestNewApp(t *testing.T) {
	for name, arguments := range map[string]func(c *harness.Case, source string) string{
		"image": func(_ *harness.Case, source string) string {
			return "--as-deployment-config --name=web --image=" + source
		},
		"stream": func(c *harness.Case, source string) string {
			c.Run("kubectl dc tag " + source + " app:latest")
			return "--as-deployment-config --name=web --image-stream=app"
		},
		"file": func(c *harness.Case, source string) string {
			file := filepath.Join(c.TempDir(), "template.yaml")
			c.Must(os.WriteFile(file, []byte(oldTemplate), 0o600))
			return "-f " + file + " -p IMAGE=" + source
		},
		"template": func(c *harness.Case, source string) string {
			c.Feed("oc create -f -", oldTemplate)
			harness.Contains(c, c.Run("oc get templates"), "shop", "3 (1 blank)", "5")
			return "--template=shop -p IMAGE=" + source
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := cluster.Parallel(t)
			c.Grant("developer", "edit", "create processedtemplates")
			source, pinned := push(c, "latest")
			c.Run("oc new-app --as=developer " + arguments(c, source))
			harness.Equal(t, "image", c.RolledOut("web", 1).Spec.Template.Spec.Containers[0].Image, pinned)
			c.Run("kubectl get service web")
		})
	}
}

func TestNewAppMakesADeployment(t *testing.T) {
	c := cluster.Parallel(t)
	source, _ := push(c, "latest")
	c.Run("oc new-app --name=web --image=" + source)
	c.Run("kubectl wait deployment/web --for=condition=Available --timeout=2m")
}

func TestExpansionIsBounded(t *testing.T) {
	c := cluster.Parallel(t)
	object := runtime.RawExtension{Raw: []byte(`{"kind":"ConfigMap","data":{"a":[` + strings.Repeat(`"${{A}}",`, 1000) + `1]}}`)}
	err := templateclient.NewForConfigOrDie(c.Config).TemplateV1().RESTClient().Post().Namespace(c.Namespace).Resource("processedtemplates").Body(&templatev1.Template{
		Objects: []runtime.RawExtension{object}, Parameters: []templatev1.Parameter{{Name: "A", Value: "[" + strings.Repeat("{},", 500) + "{}]"}},
	}).Do(c.Context()).Error()
	harness.Refused(t, err, 422, "limit of 3 MiB")
}

func TestOCReadsTheParameterFileThatImportWrites(t *testing.T) {
	c := cluster.Parallel(t)
	const template = `
apiVersion: template.openshift.io/v1
kind: Template
metadata: {name: shop}
parameters: [{name: %[1]s, generate: expression, from: '[\A]{20}'}]
objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {password: "${%[1]s}"}}]`
	dir := t.TempDir()
	parameters := " --param-file=" + filepath.Join(dir, "secrets.env")
	importAll := func(folder, parameter string) (shop string) {
		c.Must(os.MkdirAll(filepath.Join(dir, "in", folder), 0o700))
		c.Must(os.WriteFile(filepath.Join(dir, "in", folder, "app.yaml"), fmt.Appendf(nil, template, parameter), 0o600))
		c.Run(fmt.Sprintf("kubectl dc import -f %s/in --output-dir=%[1]s/out", dir) + parameters)
		return c.Run("kubectl create --dry-run=client -o jsonpath={.data.password} -f " + filepath.Join(dir, "out", "shop", "app.yaml"))
	}
	process := "oc process --local -o jsonpath={..password} -f " + filepath.Join(dir, "in", "shop", "app.yaml") + parameters
	password := importAll("shop", "PASSWORD")
	harness.Equal(t, "what oc reads", c.Run(process), password)
	harness.Equal(t, "beside a namesake", importAll("cart", "PASSWORD"), password)
	harness.Equal(t, "beside another parameter", importAll("mail", "TOKEN"), password)
	harness.Equal(t, "what oc reads then", c.Run(process), password)
	if cart := c.Run("kubectl create --dry-run=client -o jsonpath={.data.password} -f " + filepath.Join(dir, "out", "cart", "app.yaml")); cart == password {
		t.Error("two folders share a password")
	}
}
