package validation

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

type config = appsv1.DeploymentConfig

func TestConfig(t *testing.T) {
	for name, c := range map[string]struct {
		edit  fixture.Edit
		field string
	}{
		"58 characters":        {func(c *config) { c.Name = strings.Repeat("n", 58) }, ""},
		"59 characters":        {func(c *config) { c.Name = strings.Repeat("n", 59) }, "metadata.name"},
		"negative replicas":    {fixture.Replicas(-1), "spec.replicas"},
		"no template":          {func(c *config) { c.Spec.Template = nil }, "spec.template"},
		"selector misses":      {func(c *config) { c.Spec.Selector = map[string]string{"a": "b"} }, "spec.template.metadata.labels"},
		"never restarts":       {func(c *config) { c.Spec.Template.Spec.RestartPolicy = "Never" }, "spec.template.spec.restartPolicy"},
		"both bounds zero":     {fixture.Bounds("0%", "0"), "spec.strategy.rollingParams.maxUnavailable"},
		"surge above 100%":     {fixture.Bounds("200%", "0"), ""},
		"surge is a word":      {fixture.Bounds("many", "1"), "spec.strategy.rollingParams.maxSurge"},
		"never ready in time":  {fixture.MinReady(600), "spec.minReadySeconds"},
		"timeout past the end": {fixture.Timeout(21600), "spec.strategy.activeDeadlineSeconds"},
		"custom without any":   {func(c *config) { c.Spec.Strategy.Type = "Custom" }, "spec.strategy.customParams"},
		"unknown policy":       {fixture.Hook("pre", "Maybe", "true"), "spec.strategy.rollingParams.pre.failurePolicy"},
		"hook without action":  {fixture.At("post", &appsv1.LifecycleHook{FailurePolicy: "Abort"}), "spec.strategy.rollingParams.post"},
		"stream without tag":   {fixture.Follows("ImageStreamTag", "app", true), "spec.triggers[1].imageChangeParams.from.name"},
		"registry tag":         {fixture.Follows("DockerImage", "example.com:5000/a/b:c", true), ""},
		"unknown executor":     {fixture.Annotated(extension.ExecutorAnnotation, "robot"), "metadata.annotations[dc-apiserver.io/executor]"},
		"list of gates":        {fixture.Annotated(extension.PauseAtAnnotation, "1, 50%"), ""},
		"gate past the whole":  {fixture.Annotated(extension.PauseAtAnnotation, "101%"), "metadata.annotations[dc-apiserver.io/pause-at]"},
	} {
		subject := fixture.With(fixture.Config("web"), c.edit)
		subject.Namespace = "shop"
		var got []string
		for _, err := range Config(subject) {
			got = append(got, err.Field)
		}
		if strings.Join(got, " ") != c.field {
			t.Errorf("%s: refused %v, want %q", name, Config(subject), c.field)
		}
	}
}

func TestWarnings(t *testing.T) {
	hook := func(action appsv1.ExecNewPodHook) fixture.Edit {
		return fixture.At("pre", &appsv1.LifecycleHook{ExecNewPod: &action})
	}
	for want, edits := range map[string][]fixture.Edit{
		"":                            {hook(appsv1.ExecNewPodHook{})},
		"unknown, so it has no":       {fixture.Annotated("dc-apiserver.io/pause", "1")},
		`no container "db"`:           {hook(appsv1.ExecNewPodHook{ContainerName: "db"})},
		`no volume "data"`:            {hook(appsv1.ExecNewPodHook{Volumes: []string{"data"}})},
		"never runs":                  {hook(appsv1.ExecNewPodHook{}), func(c *config) { c.Spec.Strategy.Type = "Recreate" }},
		"only until a first revision": {fixture.Recreate, hook(appsv1.ExecNewPodHook{}), func(c *config) { c.Spec.Strategy.Type = "Rolling" }},
		"no trigger fills it in":      {fixture.Image(" ")},
		`containerNames[0]: the template has no container "app"`: {
			fixture.Follows("ImageStreamTag", "a:b", true), fixture.Container(func(c *corev1.Container) { c.Name = "other" }),
		},
	} {
		got := Warnings(fixture.Config("web", edits...))
		if len(got) != min(len(want), 1) || !strings.Contains(strings.Join(got, ""), want) {
			t.Errorf("got the warnings %q, want one with %q", got, want)
		}
	}
}
