package faults

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

const optionalObjects = `
apiVersion: image.openshift.io/v1
kind: ImageStream
metadata: {name: app}
spec: {tags: [{name: live, reference: true, from: {kind: DockerImage, name: "example.com/app:v1"}}]}
---
apiVersion: template.openshift.io/v1
kind: Template
metadata: {name: shop}
objects: [{kind: ConfigMap, data: {a: "${A}"}}]
---
apiVersion: route.openshift.io/v1
kind: Route
metadata: {name: web}
spec: {to: {name: shop}}
`

func (r rig) optionalState() string {
	return r.Run("kubectl get imagestreams,templates -o jsonpath={.items[*].metadata.uid}{.items[*].status}{.items[*].objects}") +
		r.Run("kubectl get routes -o jsonpath={.items[*].metadata.uid}{.items[*].spec}")
}

// whileOff turns the groups off as the chart does, and on again.
func (r rig) whileOff(meanwhile func()) {
	manifest, err := localcluster.AllAPIs.Manifest(r.Context(), localcluster.Root())
	r.Must(err)
	r.Feed("kubectl delete -f -", string(manifest))
	r.crash(func() {
		r.server.Args = slices.DeleteFunc(r.server.Args, func(arg string) bool { return strings.HasPrefix(arg, "--serve-") })
	})
	meanwhile()
	r.Must(r.cluster.ServeOptional(r.Context(), r.server, localcluster.AllAPIs))
}

func TestOptionalKindsOnEachStore(t *testing.T) {
	t.Parallel()
	r := start(t)
	harness.Contains(t, r.Fails("kubectl dc tag app:a app:b"), "apis.imageStreams=true")
	r.Must(r.cluster.ServeOptional(r.Context(), r.server, localcluster.AllAPIs))
	first, second := r.Cluster.Case(t), r.Cluster.Case(t)
	for _, c := range []*harness.Case{r.Case, first, second} {
		c.Feed("kubectl create -f -", optionalObjects)
	}
	want := r.optionalState()
	harness.Contains(t, want, "example.com/app:v1", "${A}", `"name":"shop"`)
	replace := func(c *harness.Case) {
		c.Run("kubectl delete namespace " + c.Namespace)
		c.Run("kubectl create namespace " + c.Namespace)
	}

	var saved []byte
	r.whileOff(func() {
		replace(first)
		var err error
		saved, err = r.snapshotCommand("save", nil)
		r.Must(err)
		r.crash(func() { r.server.Args = append(r.server.Args, localcluster.OnEmbeddedEtcd) })
		replace(second)
	})
	harness.Equal(t, "after the move to the embedded etcd", r.optionalState(), want)
	harness.Equal(t, "in namesakes of deleted namespaces", first.Run("kubectl get is,templates,routes -o name")+second.Run("kubectl get is,templates,routes -o name"), "")

	// A stream that a tag has made belongs to the namespace of that time, and not to its namesake.
	first.Feed("kubectl create -f -", optionalObjects)
	replace(first)
	first.Run("kubectl dc tag --reference example.com/app:v2 tagged:live")
	first.Create(fixture.Config("web", fixture.Manual))
	first.Run("kubectl get istag tagged:live")

	r.Run("kubectl dc tag --reference example.com/app:v2 app:live")
	want = r.optionalState()
	r.crash(func() {
		output, err := exec.CommandContext(r.Context(), r.server.Path, append([]string{"copy-volume"}, r.server.Args...)...).CombinedOutput()
		if r.server.Args = append(r.server.Args, localcluster.OnClusterStore); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	})
	harness.Equal(t, "after the move to the cluster store", r.optionalState(), want)

	r.Run("kubectl delete template/shop route/web")
	report, err := r.snapshotCommand("restore", saved)
	r.Must(err)
	harness.Contains(t, string(report), "Left out the ImageStream "+r.Namespace+"/app")
	harness.Equal(t, "after a restore", r.optionalState(), want)

	// Neither kind of restore takes a trigger back to the backup's image.
	r.Deploy(fixture.Config("web", fixture.Follows("ImageStreamTag", "app:live", true)))
	staysOnItsImage := func() {
		r.Until("the stream is the backup's", func() bool {
			return strings.HasSuffix(r.Run("kubectl get istag app:live -o jsonpath={.image.dockerImageReference}"), ":v1")
		})
		r.Says("web", appsv1.DeploymentImagesResolved, "a restore has brought it back")
		r.StaysAt("web", 1)
	}
	r.Run("kubectl delete is app")
	_, err = r.snapshotCommand("restore", saved)
	r.Must(err)
	staysOnItsImage()

	r.Run("kubectl dc tag --reference example.com/app:v2 app:live")
	r.Await("web", "it follows the tag again", func(c *appsv1.DeploymentConfig) bool {
		return c.Status.Condition(appsv1.DeploymentImagesResolved).Message == ""
	})
	r.crash(func() { r.server.Args = append(r.server.Args, localcluster.OnEmbeddedEtcd) })
	_, err = r.snapshotCommand("restore", saved)
	r.Must(err)
	r.crash(func() {})
	staysOnItsImage()
}
