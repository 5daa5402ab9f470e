package migrate

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/dc-apiserver/dc-apiserver/pkg/template"
)

var errRequired = errors.New("it is required")

// expand returns coerced copies, with each Template replaced by its objects.
func (im *importer) expand(input []Object) (objects []Object, unknown error) {
	declared := sets.New[string]()
	for _, o := range input {
		o.fields = runtime.DeepCopyJSON(o.fields)
		if im.coerce(o); !o.is("Template") {
			objects = append(objects, o)
			continue
		}
		for _, parameter := range o.each("parameters") {
			declared.Insert(parameter.text("name"))
		}
		made, _, errs := im.process(o)
		for _, err := range errs {
			im.fail(o, err)
		}
		if objects = append(objects, made...); len(errs) == 0 {
			noun := "objects"
			if len(made) == 1 {
				noun = "object"
			}
			im.add(Changed, o, "", "replaced by its %d %s, with its parameters and labels", len(made), noun)
		}
	}
	for _, name := range sets.List(sets.KeySet(im.Parameters).Difference(declared)) {
		unknown = errors.Join(unknown, fmt.Errorf("no Template in the input has a parameter %s", name))
	}
	return objects, unknown
}

// process returns a Template's objects with its parameters and labels applied, and the substitution that it used.
func (im *importer) process(source Object) ([]Object, *template.Substitution, []fieldError) {
	filler := &template.Substitution{Budget: im.maxAddedBytes}
	if errs := im.parameters(source, filler); len(errs) > 0 {
		return nil, nil, errs
	}
	for _, object := range source.each("objects") {
		// OpenShift keeps only a namespace that a parameter gives.
		if metadata := object.at("metadata"); !template.HasReference(metadata.text("namespace")) {
			im.drop(source.derived(object), metadata, "metadata", "a Template's objects go where it is applied", "namespace")
		}
	}
	objects, err := open(nil, source.derived(nil), filler.Apply(source.fields["objects"]), "")
	if err != nil {
		return nil, nil, []fieldError{source.errorf("objects", "%v", err)}
	}
	for i := 0; i < len(objects) && filler.Budget >= 0; i++ {
		for key, value := range source.at("labels") {
			filler.Budget -= template.ValueCost + len(key) + len(fmt.Sprint(value))
			maps.Copy(objects[i].ensure("metadata", "labels"), filler.Apply(map[string]any{key: value}).(map[string]any))
		}
		im.coerce(objects[i])
	}
	if filler.Budget < 0 {
		return nil, nil, []fieldError{source.errorf("objects", "the parameters and labels add more than the limit of %d MiB to them", im.maxAddedBytes>>20)}
	}
	return objects, filler, nil
}

// parameters gives the filler its values.
func (im *importer) parameters(source Object, filler *template.Substitution) (errs []fieldError) {
	filler.Values = map[string]string{}
	for i, parameter := range source.each("parameters") {
		name, field := parameter.text("name"), fmt.Sprintf("parameters[%d]", i)
		value, err := im.valueOf(source, parameter, field)
		if err == nil && value == "" && parameter.flag("required") {
			err = fmt.Errorf("%w; give it with -p %s=VALUE", errRequired, name)
		}
		if err != nil {
			errs = append(errs, source.errorf(field, "%s: %w", name, err))
		}
		if filler.Values[name], filler.Budget = value, filler.Budget-len(value); filler.Budget < 0 {
			return append(errs, source.errorf(field, "the values come to more than the limit of %d MiB", im.maxAddedBytes>>20))
		}
	}
	return errs
}

func (im *importer) valueOf(source Object, parameter fields, field string) (value string, err error) {
	name := parameter.text("name")
	own := strings.TrimSuffix(name+"@"+strings.ReplaceAll(url.QueryEscape(im.applicationOf(source)), "%2F", "/"), "@")
	if value, given := im.Parameters[name]; given {
		return value, nil
	}
	for _, key := range []string{own, name} {
		if value, given := im.Remembered[key]; given {
			return value, nil
		}
	}
	value, isText := parameter["value"].(string)
	switch generator := parameter.text("generate"); {
	case !isText && parameter.has("value"):
		return "", fmt.Errorf("its value must be text; put it in quotes, or give it with -p %s=VALUE", name)
	case value != "" || generator == "":
		return value, nil
	case generator != "expression":
		return "", fmt.Errorf("the generator %q is unknown; only \"expression\" is", generator)
	}
	// Templates that generate a parameter of the same name, such as a password, share its value.
	if !im.SeparateApplications {
		own = name
	}
	if _, made := im.generated[own]; !made {
		if value, err = im.generate(parameter.text("from")); err != nil {
			return "", err
		}
		im.generated[own] = value
		im.add(Changed, source, field, "generated a value for %s", name)
	}
	return im.generated[own], nil
}

// generate draws again for a value with both a # and a quote, which `oc` may cut short when it reads the parameter file.
func (im *importer) generate(expression string) (value string, err error) {
	for range 100 {
		if value, err = template.Generate(expression, im.Random); im.inServer || !strings.Contains(value, "#") || !strings.ContainsAny(value, `"'`) {
			break
		}
	}
	return value, err
}
