package stored

import (
	"fmt"
	"net/http"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/harness"
	"github.com/dc-apiserver/dc-apiserver/test/simnode"
)

// firstOutcomes has an entry for each scenario that hack/record runs on 0.1.0.
var firstOutcomes = map[string]outcome{
	"pre":           {stage: "pre", latest: 2, serving: 2, hooks: []string{"pre", "post"}},
	"recreate-pre":  {stage: "recreate-pre", latest: 1, serving: 1, hooks: []string{"pre", "recreate-pre", "mid", "recreate-post", "post"}},
	"drain":         {stage: "drain", latest: 2, serving: 2, hooks: []string{"pre", "mid"}},
	"mid":           {stage: "mid", latest: 2, serving: 2, hooks: []string{"pre", "mid", "post"}},
	"prove":         {stage: "prove", latest: 2, serving: 2, hooks: []string{"mid", "post"}},
	"shift":         {stage: "shift", latest: 2, serving: 2, hooks: []string{"pre", "post"}},
	"recreate-post": {stage: "recreate-post", latest: 1, serving: 1, hooks: []string{"pre", "recreate-pre", "mid", "recreate-post", "post"}},
	"post":          {stage: "post", latest: 2, serving: 2, hooks: []string{"pre", "post"}},
	"confirm":       {stage: "confirm", latest: 2, serving: 2, hooks: []string{"post"}},
	"done":          {stage: "done", action: finishPod("-2-deploy", 0), latest: 2, serving: 2, hooks: []string{"post"}},

	"deployer":   {stage: "shift", action: continueDeployer, latest: 2, serving: 2, hooks: []string{"pre", "post"}},
	"gate":       {stage: "shift", action: plugin("resume"), latest: 2, serving: 2, hooks: []string{"pre"}},
	"aborting":   {stage: "pre", action: finishPod("-2-hook-pre", 1), latest: 2, serving: 1, hooks: []string{"pre"}},
	"going-back": {latest: 2, serving: 1},

	"complete":     {latest: 2, serving: 2, hooks: []string{"pre", "post"}},
	"pod-executor": {latest: 1, serving: 1},
	"failed":       {action: plugin("undo"), latest: 3, serving: 3},
	"cancelled":    {latest: 2, serving: 1},

	"never":       {action: plugin("latest"), latest: 1, serving: 1},
	"paused-new":  {action: plugin("resume"), latest: 1, serving: 1},
	"paused":      {action: plugin("resume"), latest: 2, serving: 2},
	"applied":     {action: applyAsOtherManagers, latest: 1, serving: 1, hooks: []string{"pre"}},
	"reload":      {action: changeSecret, latest: 3, serving: 3},
	missedReload:  {latest: 2, serving: 2},
	"placeholder": {action: writePlaceholder, latest: 1, serving: 1},
	"undone":      {action: expectSuspended, latest: 3, serving: 3},
}

func plugin(verb string) func(*harness.Case, string) {
	return func(c *harness.Case, name string) { c.Run("kubectl dc " + verb + " " + name) }
}

func finishPod(suffix string, exitCode int32) func(*harness.Case, string) {
	return func(c *harness.Case, name string) {
		c.Must(simnode.Finish(c.Context(), c.Kube, c.Pod(name+suffix, corev1.PodRunning), exitCode))
	}
}

// continueDeployer makes the script's second call of openshift-deploy, which the simulated node does not run.
func continueDeployer(c *harness.Case, name string) {
	pod := c.Pod(revision.Name(name, 2)+"-deploy", corev1.PodRunning)
	deployer := current(c, "deployer")
	deployer.Env = append(os.Environ(), append(DeployerEnv(pod), "KUBECONFIG="+c.Kubeconfig)...)
	run(c, deployer)
	c.Must(simnode.Finish(c.Context(), c.Kube, pod, 0))
}

// applyAsOtherManagers shows that the managed fields still protect a field, and still prune one.
func applyAsOtherManagers(c *harness.Case, name string) {
	apply := func(manager, spec string) (*appsv1.DeploymentConfig, error) {
		manifest := fmt.Appendf(nil, "{apiVersion: apps.openshift.io/v1, kind: DeploymentConfig, metadata: {name: %s}, %s}", name, spec)
		return c.Configs.Patch(c.Context(), name, types.ApplyPatchType, manifest, metav1.PatchOptions{FieldManager: manager})
	}
	_, err := apply("autoscaler", "spec: {replicas: 5}")
	harness.Refused(c, err, http.StatusConflict, `"gitops"`, ".spec.replicas")
	config, err := apply("labeller", "")
	c.Must(err)
	harness.Equal(c, "labels", config.Labels, map[string]string{"team": "shop"})
}

func changeSecret(c *harness.Case, name string) {
	c.OK(c.Kube.CoreV1().Secrets(Namespace).Patch(c.Context(), name, types.MergePatchType, []byte(`{"stringData":{"PASSWORD":"changed"}}`), metav1.PatchOptions{}))
}

func writePlaceholder(c *harness.Case, name string) {
	resolved := c.Get(name).Spec.Container("app").Image
	harness.Equal(c, "image", c.Edit(name, fixture.Image("app")).Spec.Container("app").Image, resolved)
}

func expectSuspended(c *harness.Case, name string) {
	// An update makes the server derive the annotation and the condition again.
	generation := c.Edit(name, fixture.MinReady(1)).Generation
	config := c.Await(name, "the update is observed", func(config *appsv1.DeploymentConfig) bool { return config.Status.ObservedGeneration == generation })
	harness.Contains(c, config.Status.Condition(appsv1.DeploymentTriggersSuspended).Message, name+":latest")
}
