package validation

import (
	"regexp"
	"strings"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

var streamName = regexp.MustCompile(`^[a-z0-9]+([._-][a-z0-9]+)*$`)

func validateTrigger(trigger appsv1.DeploymentTriggerPolicy, at *field.Path) field.ErrorList {
	if trigger.Type == "" {
		return field.ErrorList{field.Required(at.Child("type"), "choose ConfigChange or ImageChange")}
	}
	if trigger.Type != appsv1.DeploymentTriggerOnImageChange {
		return nil
	}
	params, at := trigger.ImageChangeParams, at.Child("imageChangeParams")
	if params == nil {
		return field.ErrorList{field.Required(at, "an ImageChange trigger needs it")}
	}
	errs := validateTag(params.From, at.Child("from"))
	if len(params.ContainerNames) == 0 {
		errs = append(errs, field.Required(at.Child("containerNames"), ""))
	}
	return errs
}

func validateTag(tag corev1.ObjectReference, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	if tag.Namespace != "" {
		errs = invalid(at.Child("namespace"), tag.Namespace, utilvalidation.IsDNS1123Subdomain(tag.Namespace))
	}
	if tag.Name == "" {
		return append(errs, field.Required(at.Child("name"), ""))
	}
	switch tag.Kind {
	case appsv1.KindImageStreamTag:
		if stream, _, tagged := strings.Cut(tag.Name, ":"); !tagged || !streamName.MatchString(stream) {
			errs = append(errs, field.Invalid(at.Child("name"), tag.Name,
				"must be NAME:TAG, with a NAME of lower-case letters and digits, joined by '.', '_' or '-'"))
		}
	case appsv1.KindDockerImage:
		if _, err := reference.ParseNormalizedNamed(tag.Name); err != nil {
			errs = append(errs, field.Invalid(at.Child("name"), tag.Name, "must be an image such as registry.example.com/app:latest: "+err.Error()))
		}
	default:
		errs = append(errs, field.NotSupported(at.Child("kind"), tag.Kind, []string{appsv1.KindImageStreamTag, appsv1.KindDockerImage}))
	}
	return errs
}
