package main

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// scenario leaves the config of its name in a state that lasts. test/stored has an outcome for each name.
type scenario struct {
	name  string
	steps []step
}

// firstScenarios are those of 0.1.0.
var firstScenarios = []scenario{
	// Rollouts that are held in the stage of their name.
	{"pre", afterRollout(edit(v2, running("pre"), passing("post")), reaches(2, "pre"))},
	{"recreate-pre", []step{create(passing("pre"), passing("post"), recreateHooks("sleep", "true", "true")), reaches(1, "recreate-pre")}},
	{"drain", afterRollout(delayShutdown(1), edit(v2, fixture.Recreate, passing("pre"), passing("mid")), reaches(2, "drain"))},
	{"mid", afterRollout(edit(v2, fixture.Recreate, passing("pre"), running("mid"), passing("post")), reaches(2, "mid"))},
	{"prove", afterRollout(edit(unready, fixture.Recreate, passing("mid"), passing("post")), reaches(2, "prove"))},
	{"shift", afterRollout(edit(unready, fixture.Bounds("1", "1"), ignoredFailure("pre"), passing("post")), reaches(2, "shift"))},
	{"recreate-post", []step{create(passing("pre"), passing("post"), recreateHooks("true", "true", "sleep")), reaches(1, "recreate-post")}},
	{"post", afterRollout(edit(v2, passing("pre"), running("post")), reaches(2, "post"))},
	{"confirm", afterRollout(edit(v2, running("post")), reaches(2, "post"), failReadiness(2), available(1), finishHook(2, "post"), reaches(2, "confirm"))},
	{"done", afterRollout(edit(v2, passing("post"), fixture.Script("openshift-deploy && sleep 60")), openshiftDeploy(2), reaches(2, "done"))},

	// Other rollouts that have yet to end.
	{"deployer", afterRollout(
		edit(v2, passing("pre"), passing("post"), fixture.Script("openshift-deploy --until=50% && sleep 60 && openshift-deploy")),
		openshiftDeploy(2, "--until=50%"))},
	{"gate", []step{
		create(fixture.Replicas(4), fixture.Annotated(extension.PauseAtAnnotation, "1,50%")), rolledOut(1),
		edit(v2, passing("pre")), says("gate at 1,"), plugin("resume"), says("gate at 50%"),
	}},
	{"aborting", afterRollout(edit(v2, running("pre")), reaches(2, "pre"))},
	{"going-back", afterRollout(edit(unready, fixture.Recreate), reaches(2, "prove"), delayShutdown(2), plugin("cancel"), says("was cancelled"))},

	// Rollouts that have ended.
	{"complete", afterRollout(edit(v2, passing("pre"), passing("post")), rolledOut(2))},
	{"pod-executor", []step{create(fixture.Annotated(extension.ExecutorAnnotation, "pod")), rolledOut(1)}},
	{"failed", afterRollout(edit(unready, fixture.Timeout(2)), says("has failed progressing"), edit(fixture.Timeout(600)))},
	{"cancelled", afterRollout(edit(unready), reaches(2, "shift"), plugin("cancel"), says("was cancelled"))},

	// What only the config holds.
	{"never", []step{create(fixture.Manual)}},
	{"paused-new", []step{create(fixture.Paused(true))}},
	{"paused", afterRollout(edit(fixture.Paused(true), v2))},
	{"applied", []step{apply("gitops", manifest), rolledOut(1), apply("labeller", labelManifest)}},
	{"reload", []step{setSources("1", "a"), create(reloads), rolledOut(1), sourcesRecorded, setSources("2", "a"), rolledOut(2)}},
	{"reload-missed", []step{setSources("1", "a"), create(reloads), rolledOut(1), sourcesRecorded}},
	{"placeholder", []step{pushImage, createFollowing(false, fixture.Image("app")), plugin("latest"), rolledOut(1)}},
	{"undone", []step{
		pushImage, createFollowing(true, fixture.Annotated(extension.PollIntervalAnnotation, "1s")), rolledOut(1),
		pushImage, rolledOut(2), plugin("undo"), rolledOut(3),
	}},
}

// afterRollout puts a complete first rollout before the steps.
func afterRollout(steps ...step) []step { return append([]step{create(), rolledOut(1)}, steps...) }

var (
	v2      = fixture.Image(fixture.ImageV2)
	unready = fixture.Image(fixture.ImageBroken)
)

func passing(point string) fixture.Edit {
	return fixture.Hook(point, appsv1.LifecycleHookFailurePolicyAbort, "true")
}

func running(point string) fixture.Edit {
	return fixture.Hook(point, appsv1.LifecycleHookFailurePolicyAbort, "sleep")
}

func ignoredFailure(point string) fixture.Edit {
	return fixture.Hook(point, appsv1.LifecycleHookFailurePolicyIgnore, "exit 1")
}

// recreateHooks gives a Rolling config the scripts of Recreate hooks, which its first rollout runs. It goes after the Rolling hooks.
func recreateHooks(pre, mid, post string) fixture.Edit {
	return func(config *appsv1.DeploymentConfig) {
		config.Spec.Strategy.RecreateParams = &appsv1.RecreateDeploymentStrategyParams{}
		for point, script := range map[string]string{"pre": pre, "mid": mid, "post": post} {
			fixture.Hook(point, appsv1.LifecycleHookFailurePolicyAbort, script)(config)
		}
	}
}

func reloads(config *appsv1.DeploymentConfig) {
	fixture.Annotated(extension.ReloadAnnotation, "true")(config)
	source := corev1.LocalObjectReference{Name: config.Name}
	config.Spec.Container("app").EnvFrom = []corev1.EnvFromSource{
		{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: source}},
		{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: source}},
	}
}

// manifest sets fields that the other scenarios leave empty.
const manifest = `
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: NAME
  labels: {team: shop}
  annotations: {kubernetes.io/change-cause: "Grüße <&>"}
spec:
  replicas: 2
  revisionHistoryLimit: 3
  selector: {app: NAME}
  strategy:
    type: Recreate
    activeDeadlineSeconds: 7200
    labels: {role: helper}
    annotations: {note: helper}
    resources: {limits: {memory: 64Mi}}
    recreateParams:
      timeoutSeconds: 300
      pre:
        failurePolicy: Retry
        execNewPod: {containerName: app, command: [migrate], env: [{name: STEP, value: pre}], volumes: [cache]}
  template:
    metadata:
      labels: {app: NAME}
    spec:
      volumes: [{name: cache, emptyDir: {}}]
      containers:
        - name: app
          image: example.com/app:v1
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {port: http}}
          resources: {requests: {cpu: 100m}}
          volumeMounts: [{name: cache, mountPath: /cache}]
`

const labelManifest = `
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: NAME
  labels: {cost-center: "7"}
`
