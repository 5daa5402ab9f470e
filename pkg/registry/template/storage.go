// Package template stores Templates and processes them.
package template

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/client-go/discovery"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/optional"
	templatev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/template/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/limits/valuecount"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

const (
	// maxNameLength leaves room for the resource in the name of a record.
	maxNameLength = 240
	maxBytes      = 1 << 20
	// maxEntries applies separately to the objects, the parameters and the labels.
	maxEntries = 1000
)

var parameterName = regexp.MustCompile(`^[a-zA-Z0-9_]+$`)

// Resources opens the store, and maps the group's resources to what serves them.
func Resources(options generic.RESTOptionsGetter, host discovery.DiscoveryInterface, routes route.Settings) (map[string]rest.Storage, error) {
	store, err := base.NewStore(optional.Templates, options, strategy{base.NewStrategy(optional.Scheme)}, table)
	return map[string]rest.Storage{"templates": store, "processedtemplates": &processREST{base.View{Singular: "processedtemplate"}, host, routes}}, err
}

type strategy struct{ base.Strategy }

func (strategy) PrepareForCreate(context.Context, runtime.Object) {}

func (strategy) PrepareForUpdate(context.Context, runtime.Object, runtime.Object) {}

func (strategy) Validate(_ context.Context, object runtime.Object) field.ErrorList {
	template := object.(*templatev1.Template)
	nameRule := func(name string, prefix bool) []string {
		if len(name) > maxNameLength {
			return []string{utilvalidation.MaxLenError(maxNameLength)}
		}
		return apivalidation.NameIsDNSSubdomain(name, prefix)
	}
	return apierror.First(append(apivalidation.ValidateObjectMeta(&template.ObjectMeta, true, nameRule, field.NewPath("metadata")), validateContent(template)...))
}

func (s strategy) ValidateUpdate(ctx context.Context, object, _ runtime.Object) field.ErrorList {
	return s.Validate(ctx, object)
}

func validateContent(template *templatev1.Template) (errs field.ErrorList) {
	content := *template
	if content.ObjectMeta = (metav1.ObjectMeta{}); content.Size() > maxBytes {
		return field.ErrorList{field.TooLong(field.NewPath("objects"), "", maxBytes)}
	}
	for name, count := range map[string]int{"objects": len(template.Objects), "parameters": len(template.Parameters), "labels": len(template.ObjectLabels)} {
		if count > maxEntries {
			return field.ErrorList{field.TooMany(field.NewPath(name), count, maxEntries)}
		}
	}
	// In protobuf the objects are opaque bytes, which the limit on a request's body cannot count.
	left := valuecount.Count{Values: 150_000, Objects: 20_000, LongestList: 5000, TextBytes: maxBytes}
	for i, object := range template.Objects {
		count, err := valuecount.JSON(object.Raw, left)
		if left.Values, left.Objects = left.Values-count.Values, left.Objects-count.Objects; err != nil {
			return field.ErrorList{field.Invalid(field.NewPath("objects").Index(i), field.OmitValueType{}, err.Error())}
		}
		if !json.Valid(object.Raw) || !bytes.HasPrefix(bytes.TrimSpace(object.Raw), []byte("{")) {
			errs = append(errs, field.Invalid(field.NewPath("objects").Index(i), field.OmitValueType{}, "must be an object"))
		}
	}
	for i, parameter := range template.Parameters {
		if !parameterName.MatchString(parameter.Name) {
			errs = append(errs, field.Invalid(field.NewPath("parameters").Index(i).Child("name"), parameter.Name, "must have only letters, digits and underscores"))
		}
	}
	return errs
}

var table = base.Table[*templatev1.Template]{Columns: base.Columns("Description", "Parameters", "Objects"), Cells: func(template *templatev1.Template) []string {
	description, _, _ := strings.Cut(template.Annotations["description"], "\n")
	blank := 0
	for _, parameter := range template.Parameters {
		if parameter.Value == "" && parameter.Generate == "" {
			blank++
		}
	}
	return []string{fmt.Sprintf("%.80s", description), fmt.Sprintf("%d (%d blank)", len(template.Parameters), blank), strconv.Itoa(len(template.Objects))}
}}
