package migrate

import (
	"errors"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/util/sets"
)

// expand replaces each Template by its objects.
func (im *importer) expand(input []Object) ([]Object, error) {
	var (
		objects []Object
		errs    []error
	)
	declared := sets.New[string]()
	for _, o := range input {
		if !o.is("Template") {
			objects = append(objects, o)
			continue
		}
		for _, parameter := range o.each("parameters") {
			declared.Insert(parameter.text("name"))
		}
		made, err := im.process(o)
		objects, errs = append(objects, made...), append(errs, err)
	}
	for _, name := range sets.List(sets.KeySet(im.Parameters).Difference(declared)) {
		errs = append(errs, fmt.Errorf("no Template in the input has a parameter %s", name))
	}
	return objects, errors.Join(errs...)
}

func (im *importer) process(template Object) ([]Object, error) {
	values, err := im.parameters(template)
	if err != nil {
		return nil, err
	}
	for _, object := range template.each("objects") {
		// OpenShift keeps only a namespace that a parameter gives.
		if metadata := object.at("metadata"); !textReference.MatchString(metadata.text("namespace")) {
			im.drop(Object{template.File, object}, metadata, "metadata", "a Template's objects go where it is applied", "namespace")
		}
	}
	filler := substitution{values: values, budget: MaxFileBytes}
	objects, err := open(nil, template.File, filler.apply(template.fields["objects"]), "")
	if err != nil {
		return nil, template.errorf("objects", "%v", err)
	}
	for _, o := range objects {
		for key, value := range template.at("labels") {
			maps.Copy(o.ensure("metadata", "labels"), filler.apply(map[string]any{key: value}).(map[string]any))
		}
	}
	if filler.budget < 0 {
		return nil, template.errorf("objects", "the parameters add more than the limit of %d MiB to them", MaxFileBytes>>20)
	}
	im.add(Changed, template, "", "replaced by its %d objects, with its parameters and labels", len(objects))
	return objects, nil
}

func (im *importer) parameters(template Object) (map[string]string, error) {
	values := map[string]string{}
	var errs []error
	for i, parameter := range template.each("parameters") {
		name, field := parameter.text("name"), fmt.Sprintf("parameters[%d]", i)
		value, given := im.Parameters[name]
		if !given {
			value, given = im.Remembered[name]
		}
		var err error
		if !given {
			value, err = im.defaultOf(template, parameter, field)
		}
		if err == nil && value == "" && parameter.flag("required") {
			err = fmt.Errorf("it is required; give it with -p %s=VALUE", name)
		}
		if err != nil {
			errs = append(errs, template.errorf(field, "%s: %v", name, err))
		}
		values[name] = value
	}
	return values, errors.Join(errs...)
}

func (im *importer) defaultOf(template Object, parameter fields, field string) (value string, err error) {
	name := parameter.text("name")
	switch written := parameter["value"].(type) {
	case nil:
	case string:
		value = written
	default:
		// YAML has already lost how it was spelled: 1.10 is 1.1, 010 is 8, and no is false.
		return "", fmt.Errorf("its value must be text; put it in quotes, or give it with -p %s=VALUE", name)
	}
	switch generator := parameter.text("generate"); {
	case value != "" || generator == "":
		return value, nil
	case generator != "expression":
		return "", fmt.Errorf("the generator %q is unknown; only \"expression\" is", generator)
	}
	// Templates that are imported together share a password of the same name.
	if _, made := im.generated[name]; !made {
		if im.generated[name], err = generate(parameter.text("from"), im.Random); err != nil {
			return "", err
		}
		im.add(Changed, template, field, "generated a value for %s", name)
	}
	return im.generated[name], nil
}
