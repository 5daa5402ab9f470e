package localcluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	restclient "k8s.io/client-go/rest"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned"
	"github.com/dc-apiserver/dc-apiserver/test/filelock"
)

// Namespace is where the server is installed.
const Namespace = "dc-system"

// The flags that choose a store. With neither, a server runs the embedded etcd.
const (
	OnClusterStore = "--storage-type=cluster"
	OnEmbeddedEtcd = "--storage-type=embedded"
)

// Root is the project's folder.
var Root = sync.OnceValue(func() string {
	_, file, _, _ := goruntime.Caller(0)
	return filepath.Join(file, "..", "..", "..")
})

// Build compiles the project's commands and returns their folder. The folder is kept, so that later runs need not link them again.
var Build = sync.OnceValues(func() (string, error) {
	// Tests that run under the race detector get commands that do too.
	info, _ := debug.ReadBuildInfo()
	raceDetector := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	bin := filepath.Join(Root(), "bin")
	if raceDetector {
		bin = filepath.Join(bin, "race")
	}
	unlock, err := filelock.Lock(filepath.Join(bin, ".lock"))
	if err != nil {
		return "", err
	}
	defer unlock()
	build := exec.Command("go", "build", "-buildvcs=false", "-race="+strconv.FormatBool(raceDetector), "-o", bin+string(filepath.Separator), "./cmd/...")
	if build.Dir = Root(); !raceDetector {
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the commands: %w\n%s", err, output)
	}
	return bin, nil
})

// Server is one replica of our API server.
type Server struct {
	*Process
	Port    int
	DataDir string
}

// StartWithServer starts a cluster and one server, on the cluster store unless the arguments name another.
func StartWithServer(ctx context.Context, options Options, serverArgs ...string) (*Cluster, *Server, error) {
	c, err := Start(ctx, options)
	if err != nil {
		return nil, nil, err
	}
	port := FreePort()
	var server *Server
	if err = c.Install(ctx, port); err == nil {
		server, err = c.StartServer("dc-apiserver", port, append([]string{OnClusterStore}, serverArgs...)...)
	}
	if err == nil {
		err = server.Await(ctx, c.Served)
	}
	if err != nil {
		c.Stop()
		return nil, nil, err
	}
	return c, server, nil
}

// Install applies the install manifest without its Deployment, and has the host look for the API on a port of this machine.
func (c *Cluster) Install(ctx context.Context, port int) error {
	return c.InstallFrom(ctx, Root(), port)
}

// InstallFrom is Install with the manifest of another source tree, such as an earlier release's.
func (c *Cluster) InstallFrom(ctx context.Context, source string, port int) error {
	manifest, err := os.Open(filepath.Join(source, "artifacts", "install.yaml"))
	if err != nil {
		return err
	}
	defer manifest.Close()
	if err := c.create(ctx, manifest, port); err != nil {
		return err
	}
	_, err = c.ServerKubeconfig(ctx, "server")
	return err
}

func (c *Cluster) create(ctx context.Context, manifest io.Reader, port int) (err error) {
	client := dynamic.NewForConfigOrDie(c.Config)
	for decoder := utilyaml.NewYAMLToJSONDecoder(manifest); ; {
		object := &unstructured.Unstructured{}
		if err = decoder.Decode(object); errors.Is(err, io.EOF) {
			return nil
		}
		switch object.GetKind() {
		case "", "Deployment": // The opening comment is a document with no kind.
			continue
		case "Service":
			err = unstructured.SetNestedStringMap(object.Object, map[string]string{"type": "ExternalName", "externalName": "localhost"}, "spec")
		case "APIService":
			err = unstructured.SetNestedField(object.Object, int64(port), "spec", "service", "port")
		case "MutatingWebhookConfiguration":
			webhook := object.Object["webhooks"].([]any)[0].(map[string]any)
			err = unstructured.SetNestedField(webhook, int64(port), "clientConfig", "service", "port")
		}
		if err != nil {
			return err
		}
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		if _, err := client.Resource(resource).Namespace(object.GetNamespace()).Create(ctx, object, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
}

// ServerKubeconfig writes a kubeconfig of this name for the chart's service account, and returns its path.
func (c *Cluster) ServerKubeconfig(ctx context.Context, name string) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(365 * 24 * 3600))}}
	token, err := c.Client.CoreV1().ServiceAccounts(Namespace).CreateToken(ctx, "dc-apiserver", request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return c.writeKubeconfig(name, token.Status.Token)
}

// StartServer runs a replica with the rights that the chart gives it, and no others.
func (c *Cluster) StartServer(name string, port int, args ...string) (*Server, error) {
	bin, err := Build()
	if err != nil {
		return nil, err
	}
	return c.StartServerFrom(bin, name, port, args...)
}

// StartServerFrom is StartServer with the apiserver command in another folder, such as an earlier release's.
func (c *Cluster) StartServerFrom(bin, name string, port int, args ...string) (_ *Server, err error) {
	server := &Server{Port: port, DataDir: filepath.Join(c.Dir, name+"-data")}
	server.Process, err = c.StartProcess(name, filepath.Join(bin, "apiserver"), append([]string{
		"--kubeconfig=" + filepath.Join(c.Dir, "server.kubeconfig"), "--bind-address=127.0.0.1", "--secure-port=" + strconv.Itoa(port),
		"--data-dir=" + server.DataDir, "--deployer-image=dc-apiserver",
	}, args...)...)
	return server, err
}

// Served succeeds once the host lists our API in its discovery and passes requests on to it.
func (c *Cluster) Served(ctx context.Context) error {
	_, resources, err := c.Client.Discovery().ServerGroupsAndResources()
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(resources, func(list *metav1.APIResourceList) bool {
		return list.GroupVersion == appsv1.SchemeGroupVersion.String()
	}) {
		return errors.New("the host's discovery lacks our API")
	}
	// The host marks each APIService as available separately, so ask for each group.
	for _, list := range resources {
		if strings.HasSuffix(list.GroupVersion, ".openshift.io/v1") {
			if err := c.Client.Discovery().RESTClient().Get().AbsPath("/apis", list.GroupVersion).Do(ctx).Error(); err != nil {
				return err
			}
		}
	}
	_, err = versioned.NewForConfigOrDie(c.Config).AppsV1().DeploymentConfigs(Namespace).List(ctx, metav1.ListOptions{})
	return err
}

// AdmitsRevisions succeeds once the host's admission knows our kind, which can take 30 seconds after it is first served.
// Until then it refuses an owner reference that blocks a config's deletion.
func (c *Cluster) AdmitsRevisions(ctx context.Context) error {
	asServer := restclient.CopyConfig(c.Config)
	asServer.Impersonate.UserName = serviceaccount.MakeUsername(Namespace, "dc-apiserver")
	owner, labels := &metav1.ObjectMeta{Name: "probe", UID: "probe"}, map[string]string{"app": "probe"}
	_, err := kubernetes.NewForConfigOrDie(asServer).CoreV1().ReplicationControllers(Namespace).Create(ctx, &corev1.ReplicationController{
		ObjectMeta: metav1.ObjectMeta{Name: "probe", OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.ConfigKind)}},
		Spec: corev1.ReplicationControllerSpec{Template: &corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "probe"}}},
		}},
	}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}
