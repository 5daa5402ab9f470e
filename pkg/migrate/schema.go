package migrate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	kubescheme "k8s.io/client-go/kubernetes/scheme"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/validation"
)

var knownTypes = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(kubescheme.AddToScheme(scheme), appsv1.AddToScheme(scheme), imagev1.AddToScheme(scheme), routev1.AddToScheme(scheme), gatewayv1.Install(scheme)))
	return scheme
}()

// fitSchema drops the fields that the object's kind does not have, and refuses a value of the wrong type.
func (im *importer) fitSchema(o Object) error {
	typed, err := knownTypes.New(o.Unstructured().GroupVersionKind())
	if runtime.IsNotRegisteredError(err) && o.group() == "" {
		return o.errorf("kind", "neither Kubernetes nor OpenShift has it without an API group; check its spelling and its apiVersion")
	}
	if runtime.IsNotRegisteredError(err) {
		if !im.served.Has(o.group()) {
			im.add(Warning, o, "", "it is passed on unchecked, and the cluster has to serve %s", o.text("apiVersion"))
		}
		return nil
	}
	return errors.Join(err, im.fit(o, map[string]any(o.fields), reflect.TypeOf(typed), ""))
}

// warnOfRefusal applies those of the server's rules that need no cluster.
func (im *importer) warnOfRefusal(o Object) {
	config := &appsv1.DeploymentConfig{}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(o.fields, config) != nil {
		return // fitSchema has reported wrong types.
	}
	config.Namespace = cmp.Or(config.Namespace, metav1.NamespaceDefault)
	appsv1.SetObjectDefaults_DeploymentConfig(config)
	for _, err := range validation.Config(config) {
		im.add(Warning, o, err.Field, "the server will refuse it: %s", err.ErrorBody())
	}
}

func (im *importer) fit(o Object, value any, kind reflect.Type, path string) error {
	for kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	object, isObject := value.(map[string]any)
	items, isList := value.([]any)
	var errs []error
	switch {
	case isObject && kind.Kind() == reflect.Struct && !hasOwnFormat(kind):
		known := jsonFields(kind)
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if known[key] == nil || object[key] == nil {
				im.drop(o, object, path, "there is no such field", key)
			} else {
				errs = append(errs, im.fit(o, object[key], known[key], join(path, key)))
			}
		}
	case isObject && kind.Kind() == reflect.Map:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			errs = append(errs, im.fit(o, object[key], kind.Elem(), path+"["+key+"]"))
		}
	case isList && kind.Kind() == reflect.Slice:
		for i, item := range items {
			errs = append(errs, im.fit(o, item, kind.Elem(), fmt.Sprintf("%s[%d]", path, i)))
		}
	default:
		encoded, err := json.Marshal(value)
		if err = cmp.Or(err, json.Unmarshal(encoded, reflect.New(kind).Interface())); err != nil {
			return o.errorf(path, "%s", wrongType(err, kind))
		}
	}
	return errors.Join(errs...)
}

func wrongType(err error, want reflect.Type) string {
	var mismatch *json.UnmarshalTypeError
	switch {
	case !errors.As(err, &mismatch):
		return err.Error()
	case want.Kind() == reflect.String:
		return "it must be text, not " + mismatch.Value
	case mismatch.Value == "string":
		return fmt.Sprintf("it must be of type %s, and its text is none", want.Kind())
	}
	return fmt.Sprintf("it must be of type %s, not %s", want.Kind(), mismatch.Value)
}

func hasOwnFormat(kind reflect.Type) bool {
	return reflect.PointerTo(kind).Implements(reflect.TypeFor[json.Unmarshaler]())
}

// fieldsByType maps a struct's type to what jsonFields has returned for it.
var fieldsByType sync.Map

func jsonFields(kind reflect.Type) map[string]reflect.Type {
	if known, found := fieldsByType.Load(kind); found {
		return known.(map[string]reflect.Type)
	}
	known := map[string]reflect.Type{}
	for field := range kind.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			known[name] = field.Type
		} else if field.Anonymous {
			maps.Copy(known, jsonFields(field.Type))
		}
	}
	fieldsByType.Store(kind, known)
	return known
}
