//go:build e2e

package install

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	goruntime "runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	imagename "github.com/google/go-containerregistry/pkg/name"
	ggcrregistry "github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	registrytypes "github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/localcluster"
)

// registryHost is a registry from which the node may pull with plain HTTP.
const registryHost = machine + ":5000"

func startRegistry(c *harness.Case) {
	listener, err := net.Listen("tcp", registryHost)
	c.Must(err)
	server := &http.Server{Handler: ggcrregistry.New(ggcrregistry.Logger(log.New(io.Discard, "", 0)))}
	go func() { _ = server.Serve(listener) }() // It fails when it is closed.
	c.Cleanup(func() { _ = server.Close() })
}

// buildAndPush stands in for docker. The image answers with its version.
func buildAndPush(c *harness.Case, version string) string {
	busybox, err := exec.LookPath("busybox")
	c.Must(err)
	program, err := os.ReadFile(busybox)
	c.Must(err)
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	c.Must(errors.Join(archive.AddFS(fstest.MapFS{"busybox": {Data: program, Mode: 0o755}, "index.html": {Data: []byte(version), Mode: 0o644}}), archive.Close()))
	image, err := mutate.AppendLayers(empty.Image, static.NewLayer(files.Bytes(), registrytypes.DockerUncompressedLayer))
	c.Must(err)
	file, err := image.ConfigFile()
	c.Must(err)
	file.OS, file.Architecture = "linux", goruntime.GOARCH
	file.Config.Cmd = []string{"/busybox", "sh", "-c", "/busybox httpd -p 8080; trap '/busybox sleep 4; exit' TERM; /busybox sleep 100000 & wait"}
	image, err = mutate.ConfigFile(image, file)
	c.Must(err)
	tag, err := imagename.NewTag(registryHost + "/shop:" + version)
	c.Must(err)
	c.Must(remote.Write(tag, image))
	return tag.String()
}

// release runs the lines that the migration guide has in place of oc start-build.
func release(c *harness.Case, version string) {
	guide, err := os.ReadFile("../../docs/migration.md")
	c.Must(err)
	lines := regexp.MustCompile(`(?m)^docker push "\$IMAGE"\n((?:oc .*\n)+)`).FindSubmatch(guide)
	if lines == nil {
		c.Fatal("docs/migration.md has no oc commands after its docker push")
	}
	image := buildAndPush(c, version)
	for line := range strings.Lines(string(lines[1])) {
		line, _, _ = strings.Cut(line, "#")
		c.Run(strings.ReplaceAll(line, `"$IMAGE"`, image) + asPipeline)
	}
}

const asPipeline = " --as=pipeline"

func TestPipelineFromNewProjectToDeleteProject(t *testing.T) {
	cluster, values := installedCluster(t)
	infra := cluster.Case(t)
	c, system, gateway := infra.In("shop"), infra.In(localcluster.Namespace), startEdge(infra)
	startRegistry(infra)
	install := func() {
		system.Run(fmt.Sprintf("helm upgrade --install dc-apiserver ../../artifacts/chart --wait --set %s,apis.all=true,routes.domain=%s,routes.gateway=%s/edge,registries.allowed={%s}",
			values, domain, infra.Namespace, registryHost))
		c.Until("only the new replicas are left", func() bool { return len(strings.Fields(system.Run("kubectl get pods -o name"))) == 2 })
	}
	const getEveryKind = "oc get projects,routes,templates,imagestreams,dc"
	install()
	// The host may have read the discovery document of an old replica during the upgrade, so this gets no second try.
	c.Run(getEveryKind)
	system.Run("kubectl create clusterrolebinding pipeline --clusterrole=self-provisioner --user=pipeline")

	c.UntilSucceeds("the pipeline may request a project", "oc new-project shop --skip-config-write"+asPipeline)
	apply := func() {
		c.Feed("oc apply -f -"+asPipeline, c.Run("oc process -f ../../artifacts/examples/pipeline/shop.yaml"+asPipeline))
	}
	apply()
	release(c, "one")
	site := "http://" + c.Run("oc get route shop -o jsonpath={.spec.host}"+asPipeline)
	harness.Equal(t, "the address", site, "http://shop-shop."+domain)
	awaitAnswer(c, gateway.http, site, "one")
	c.Admitted("shop", "True")
	release(c, "two")
	c.RolledOut("shop", 2)

	// The pipeline has no right to HTTPRoutes, and its apply in the middle of the release changes nothing.
	c.Feed("oc patch dc shop --patch-file=/dev/stdin"+asPipeline,
		`{"metadata":{"annotations":{"dc-apiserver.io/release":"{service: shop, route: shop, drain: 3s, steps: [{pods: 1, traffic: 20%, approve: true}]}"}}}`)
	const written = "oc get route shop -o jsonpath={.metadata.generation}{.metadata.labels}{.status}"
	before := c.Run(written)
	c.Run("oc tag " + buildAndPush(c, "three") + " shop:latest" + asPipeline)
	c.AwaitsApproval("shop", 3)
	apply()
	c.Run("oc annotate route shop touched=yes")
	c.Until("a fifth of the requests reach the canary", func() bool {
		answers := map[string]int{}
		for range 50 {
			answers[get(gateway.http, site)]++
		}
		return answers["three"] == 10 && answers["two"] == 40
	})
	c.Run("kubectl dc approve shop")
	c.RolledOut("shop", 3)
	awaitAnswer(c, gateway.http, site, "three")
	harness.Equal(t, "the Route", c.Run(written), before)
	harness.Equal(t, "overwritten steering", c.Run("kubectl get events -o name --field-selector=reason=TrafficOverwritten"), "")

	protectedRoutes(c, gateway)

	system.Run("helm uninstall dc-apiserver --wait")
	c.Holds("the site outlasts an uninstall", 5*time.Second, func() bool { return get(gateway.http, site) == "three" })
	install()
	c.UntilSucceeds("the APIs are served", getEveryKind)
	c.Admitted("shop", "True")

	c.Run("oc delete all -l app=shop" + asPipeline)
	awaitAnswer(c, gateway.http, site, "404")
	c.Run("oc delete project shop" + asPipeline)
	c.Until("the project is gone", func() bool { return c.Run("kubectl get namespace shop --ignore-not-found") == "" })
}

func protectedRoutes(c *harness.Case, gateway edge) {
	c.Run("oc create route edge secure --service=shop --insecure-policy=Redirect" + asPipeline)
	awaitAnswer(c, gateway.https, "https://secure-shop."+domain, "three")
	awaitAnswer(c, gateway.http, "http://secure-shop."+domain, "302")

	c.ApplyRoute("admin", "host: shop-shop."+domain+", path: /index.html, to: {name: shop}", "ip_allowlist: 192.0.2.1")
	c.Admitted("admin", "False UnsupportedAllowList")
	awaitAnswer(c, gateway.http, "http://shop-shop."+domain+"/index.html", "50")

	c.ApplyRoute("inner", fmt.Sprintf("to: {name: vault}, tls: {termination: reencrypt, destinationCACertificate: %q}", serveTLS(c)))
	awaitAnswer(c, gateway.https, "https://inner-shop."+domain, "TLS to vault.shop.svc")
	awaitAnswer(c, gateway.http, "http://inner-shop."+domain, "404")
	c.Run("oc create route passthrough direct --service=vault" + asPipeline)
	awaitAnswer(c, gateway.passthrough, "https://direct-shop."+domain, "TLS to direct-shop."+domain)
	for _, name := range []string{"secure", "inner", "direct"} {
		c.Admitted(name, "True")
	}
}
