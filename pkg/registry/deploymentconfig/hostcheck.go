package deploymentconfig

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/warning"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/validation"
)

const hostCheckTimeout = 10 * time.Second

// dryRunTemplate is a pod template for the host to validate, built from parts of a config.
type dryRunTemplate struct {
	template corev1.PodTemplateSpec
	// paths maps its fields back to the config's. The first match wins.
	paths []pathMapping
}

// pathMapping is the prefix of a field's path in the dry-run template, and the matching prefix in the config.
type pathMapping struct{ inTemplate, inConfig string }

// check has the host validate the changed parts of the config that become pods, because only the host knows its rules
// and feature gates. It creates a PodTemplate as a dry run: unlike a pod or a ReplicationController, that hits no quota.
func (h Host) check(ctx context.Context, config, old *appsv1.DeploymentConfig) field.ErrorList {
	ctx, cancel := context.WithTimeout(ctx, hostCheckTimeout)
	defer cancel()
	var errs field.ErrorList
	known := dryRunTemplates(old)
	for _, p := range dryRunTemplates(config) {
		if !slices.ContainsFunc(known, func(k dryRunTemplate) bool { return sameToTheHost(k.template, p.template) }) {
			errs = append(errs, h.ask(ctx, p)...)
		}
	}
	return errs
}

// sameToTheHost saves the dry run for common updates. It ignores literal env values and non-blank images, which the host always accepts.
func sameToTheHost(a, b corev1.PodTemplateSpec) bool {
	a, b = *a.DeepCopy(), *b.DeepCopy()
	for _, containers := range [][]corev1.Container{a.Spec.InitContainers, a.Spec.Containers, b.Spec.InitContainers, b.Spec.Containers} {
		for i := range containers {
			container := &containers[i]
			if container.Image != "" && container.Image == strings.TrimSpace(container.Image) {
				container.Image = "image"
			}
			for j := range container.Env {
				if container.Env[j].ValueFrom == nil {
					container.Env[j].Value = ""
				}
			}
		}
	}
	return equality.Semantic.DeepEqual(a, b)
}

func dryRunTemplates(config *appsv1.DeploymentConfig) []dryRunTemplate {
	if config.Spec.Template == nil {
		return nil
	}
	templates := []dryRunTemplate{{*config.Spec.DryRunTemplate(), []pathMapping{
		{"template.labels", "spec.template.metadata.labels"},
		{"template.annotations", "spec.template.metadata.annotations"},
		{"template", "spec.template"},
	}}}

	// Deployer and hook pods take their resources and variables from the strategy.
	var helpers dryRunTemplate
	add := func(container corev1.Container, part string, at *field.Path) {
		index := len(helpers.template.Spec.Containers)
		container.Name, container.Image = "c"+strconv.Itoa(index), "helper"
		helpers.template.Spec.Containers = append(helpers.template.Spec.Containers, container)
		helpers.paths = append(helpers.paths, pathMapping{fmt.Sprintf("template.spec.containers[%d].%s", index, part), at.String()})
	}
	strategy, at := &config.Spec.Strategy, field.NewPath("spec", "strategy")
	if strategy.Resources.Size() > 0 {
		add(corev1.Container{Resources: strategy.Resources}, "resources", at.Child("resources"))
	}
	if params := strategy.CustomParams; params != nil && len(params.Environment) > 0 {
		add(corev1.Container{Env: params.Environment}, "env", at.Child("customParams", "environment"))
	}
	for _, hook := range validation.Hooks(strategy) {
		if hook.Under == strategy.Type && hook.ExecNewPod != nil && len(hook.ExecNewPod.Env) > 0 {
			add(corev1.Container{Env: hook.ExecNewPod.Env}, "env", hook.Path.Child("execNewPod", "env"))
		}
	}
	if len(helpers.paths) > 0 {
		templates = append(templates, helpers)
	}
	return templates
}

func (h Host) ask(ctx context.Context, p dryRunTemplate) field.ErrorList {
	accepted, err := h.Client.CoreV1().PodTemplates(h.Namespace).Create(ctx,
		&corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{GenerateName: "dry-run-"}, Template: p.template},
		metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err == nil {
		for _, dropped := range droppedFields(&p.template, &accepted.Template) {
			if at, found := p.inConfig(dropped); found {
				warning.AddWarning(ctx, "", at+": this cluster drops the field, so pods will not have it; its Kubernetes is too old for it, or its feature gate is off")
			}
		}
		return nil
	}
	var errs field.ErrorList
	if status := (*apierrors.StatusError)(nil); apierrors.IsInvalid(err) && errors.As(err, &status) && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			if found := p.locate(cause); found != nil {
				errs = append(errs, found)
			}
		}
	}
	if len(errs) == 0 {
		// Only warn: refusing would block a fix while the host is failing. A bad template still fails later, and a condition says why.
		warning.AddWarning(ctx, "", revision.OneLine("the cluster could not check the pod template: "+err.Error()))
	}
	return errs
}

// locate turns a cause from the host into an error about the config's field, or returns nil if no field matches.
// The cause's message starts with its type, which field.Error would print a second time.
func (p dryRunTemplate) locate(cause metav1.StatusCause) *field.Error {
	at, found := p.inConfig(cause.Field)
	if !found {
		return nil
	}
	kind := field.ErrorType(cause.Type)
	detail := strings.TrimPrefix(strings.TrimPrefix(cause.Message, kind.String()), ": ")
	return &field.Error{Type: kind, Field: at, BadValue: field.OmitValueType{}, Detail: detail}
}

// inConfig translates a path in the dry-run template into the path in the config.
func (p dryRunTemplate) inConfig(inTemplate string) (string, bool) {
	for _, path := range p.paths {
		if remainder, found := strings.CutPrefix(inTemplate, path.inTemplate); found {
			return path.inConfig + remainder, true
		}
	}
	return "", false
}
