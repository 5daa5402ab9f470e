package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"

	imagename "github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/dynamic"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/simnode"
	"github.com/dc-apiserver/dc-apiserver/test/stored"
)

// step acts on the config of this name, or waits for something to happen to it.
type step func(ctx context.Context, u *user, name string) error

// create stores a config, by default of two replicas.
func create(edits ...fixture.Edit) step {
	return func(ctx context.Context, u *user, name string) error {
		_, err := u.configs.Create(ctx, fixture.With(fixture.Config(name, fixture.Replicas(2)), edits...), metav1.CreateOptions{})
		return err
	}
}

func edit(edits ...fixture.Edit) step {
	return func(ctx context.Context, u *user, name string) error {
		return until(ctx, func() (bool, error) {
			config, err := u.configs.Get(ctx, name, metav1.GetOptions{})
			if err == nil {
				_, err = u.configs.Update(ctx, fixture.With(config, edits...), metav1.UpdateOptions{})
			}
			return true, err
		})
	}
}

// apply is a server-side apply of a manifest, where NAME stands for the config's name.
func apply(manager, manifest string) step {
	return func(ctx context.Context, u *user, name string) error {
		_, err := u.configs.Patch(ctx, name, types.ApplyPatchType, []byte(strings.ReplaceAll(manifest, "NAME", name)), metav1.PatchOptions{FieldManager: manager})
		return err
	}
}

// plugin runs the release's kubectl dc on the config.
func plugin(verb string, flags ...string) step {
	return func(ctx context.Context, u *user, name string) error {
		return u.plugin(ctx, append([]string{verb, name}, flags...)...)
	}
}

func awaitConfig(check func(*appsv1.DeploymentConfig) bool) step {
	return func(ctx context.Context, u *user, name string) error {
		return until(ctx, func() (bool, error) {
			config, err := u.configs.Get(ctx, name, metav1.GetOptions{})
			return err == nil && check(config), err
		})
	}
}

func rolledOut(version int64) step {
	return awaitConfig(func(config *appsv1.DeploymentConfig) bool { return harness.Settled(config, version) })
}

// says waits for a text in the condition Progressing.
func says(text string) step {
	return awaitConfig(func(config *appsv1.DeploymentConfig) bool {
		return strings.Contains(config.Status.Condition(appsv1.DeploymentProgressing).Message, text)
	})
}

// annotationHas waits for a text in an annotation of the revision.
func annotationHas(version int64, key, text string) step {
	return func(ctx context.Context, u *user, name string) error {
		return until(ctx, func() (bool, error) {
			rc, err := u.core.ReplicationControllers(stored.Namespace).Get(ctx, revision.Name(name, version), metav1.GetOptions{})
			if err == nil && !strings.Contains(rc.Annotations[key], text) {
				err = fmt.Errorf("%s lacks %s: %s", key, text, rc.Annotations[key])
			}
			return true, err
		})
	}
}

// stateHas looks at the release's JSON, so it does not depend on the current Go types.
func stateHas(version int64, text string) step {
	return annotationHas(version, revision.StateAnnotation, text)
}

func reaches(version int64, stage string) step { return stateHas(version, `"stage":"`+stage+`"`) }

func awaitsApproval(version int64, number int) step {
	return func(ctx context.Context, u *user, name string) error {
		if err := stateHas(version, fmt.Sprintf(`"step":{"number":%d`, number))(ctx, u, name); err != nil {
			return err
		}
		return stateHas(version, `"awaitsApproval":true`)(ctx, u, name)
	}
}

// podRuns waits for the pod that has the config's name and this suffix.
func podRuns(suffix string) step {
	return func(ctx context.Context, u *user, name string) error {
		_, err := u.runningPod(ctx, name+suffix)
		return err
	}
}

func (u *user) runningPod(ctx context.Context, name string) (pod *corev1.Pod, err error) {
	err = until(ctx, func() (bool, error) {
		pod, err = u.pods.Get(ctx, name, metav1.GetOptions{})
		return err == nil && pod.Status.Phase == corev1.PodRunning, err
	})
	return pod, err
}

func finishHook(version int64, stage string) step {
	return func(ctx context.Context, u *user, name string) error {
		pod, err := u.runningPod(ctx, revision.Name(name, version)+"-hook-"+stage)
		if err != nil {
			return err
		}
		return simnode.Finish(ctx, u.cluster.Client, pod, 0)
	}
}

// openshiftDeploy runs the release's deployer in the name of the revision's deployer pod, since the simulated node runs nothing.
func openshiftDeploy(version int64, args ...string) step {
	return func(ctx context.Context, u *user, name string) error {
		pod, err := u.runningPod(ctx, revision.Name(name, version)+"-deploy")
		if err != nil {
			return err
		}
		_, err = u.run(ctx, stored.DeployerEnv(pod), "deployer", args...)
		return err
	}
}

// patchPod merges a patch into one running pod of the revision.
func patchPod(version int64, patch string, subresources ...string) step {
	return func(ctx context.Context, u *user, name string) error {
		return until(ctx, func() (bool, error) {
			pods, err := u.pods.List(ctx, metav1.ListOptions{
				LabelSelector: revision.PodRevisionLabel + "=" + revision.Name(name, version), FieldSelector: "status.phase=Running",
			})
			if err != nil || len(pods.Items) == 0 {
				return false, err
			}
			_, err = u.pods.Patch(ctx, pods.Items[0].Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresources...)
			return true, err
		})
	}
}

func delayShutdown(version int64) step {
	return patchPod(version, `{"metadata":{"finalizers":["`+stored.SlowShutdown+`"]}}`)
}

func failReadiness(version int64) step {
	return patchPod(version, `{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`, "status")
}

func available(count int32) step {
	return awaitConfig(func(config *appsv1.DeploymentConfig) bool { return config.Status.AvailableReplicas == count })
}

// setSources writes a ConfigMap and a Secret of the config's name.
func setSources(setting, password string) step {
	return func(ctx context.Context, u *user, name string) error {
		options := metav1.ApplyOptions{FieldManager: "user"}
		configMap := corev1apply.ConfigMap(name, stored.Namespace).WithData(map[string]string{"SETTING": setting})
		if _, err := u.core.ConfigMaps(stored.Namespace).Apply(ctx, configMap, options); err != nil {
			return err
		}
		secret := corev1apply.Secret(name, stored.Namespace).WithData(map[string][]byte{"PASSWORD": []byte(password)})
		_, err := u.core.Secrets(stored.Namespace).Apply(ctx, secret, options)
		return err
	}
}

var sourcesRecorded = awaitConfig(func(config *appsv1.DeploymentConfig) bool {
	return config.Annotations[extension.ReloadStateAnnotation] != ""
})

func (u *user) tag(name string) string { return u.registryHost + "/" + name + ":latest" }

// pushImage moves the config's tag to a new image.
func pushImage(ctx context.Context, u *user, name string) error {
	image, err := random.Image(64, 1)
	if err != nil {
		return err
	}
	tag, err := imagename.NewTag(u.tag(name))
	if err != nil {
		return err
	}
	return remote.Write(tag, image, remote.WithContext(ctx))
}

// createFollowing stores a config with an image trigger on its tag.
func createFollowing(automatic bool, edits ...fixture.Edit) step {
	return func(ctx context.Context, u *user, name string) error {
		return create(append(edits, fixture.Follows(appsv1.KindDockerImage, u.tag(name), automatic))...)(ctx, u, name)
	}
}

// importImage has the server import the config's tag from the registry, into an image stream of the config's name.
func importImage(ctx context.Context, u *user, name string) error {
	return u.plugin(ctx, "tag", u.tag(name), name+":imported")
}

// tagLive points that stream's tag "live" at an image, without asking its registry.
func tagLive(image string) step {
	return func(ctx context.Context, u *user, name string) error {
		return u.plugin(ctx, "tag", "--reference", image, name+":live")
	}
}

func createTemplate(ctx context.Context, u *user, name string) error {
	templates := dynamic.NewForConfigOrDie(u.cluster.Config).Resource(stored.Templates).Namespace(stored.Namespace)
	manifest := []byte(strings.ReplaceAll(templateManifest, "NAME", name))
	_, err := templates.Patch(ctx, name, types.ApplyPatchType, manifest, metav1.PatchOptions{FieldManager: "user"})
	return err
}

func createService(ctx context.Context, u *user, name string) error {
	_, err := u.core.Services(stored.Namespace).Create(ctx, stored.UserService(name), metav1.CreateOptions{})
	return err
}

// serveLogs gives the simulated node the one endpoint of a kubelet that a crash log needs. Every container's log is stored.CrashOutput.
func serveLogs(ctx context.Context, u *user, _ string) error {
	kubelet := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, stored.CrashOutput) }))
	u.cluster.OnStop(kubelet.Close)
	address := kubelet.Listener.Addr().(*net.TCPAddr)
	_, err := u.core.Nodes().PatchStatus(ctx, simnode.Name, fmt.Appendf(nil,
		`{"status":{"addresses":[{"type":"InternalIP","address":%q}],"daemonEndpoints":{"kubeletEndpoint":{"Port":%d}}}}`, address.IP, address.Port))
	return err
}
