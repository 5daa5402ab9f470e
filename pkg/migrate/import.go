package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Options say how to import.
type Options struct {
	// Namespace is where everything goes, or empty to leave that as it is.
	Namespace string
	// Parameters must each belong to a Template. Remembered ones need not, and count second.
	Parameters, Remembered map[string]string
	// Random is the source of generated parameters.
	Random io.Reader

	// Sources maps [NS/]STREAM:TAG to an image, and Rewrites one start of an image's name to another.
	Sources, Rewrites map[string]string
	FollowImages      bool

	// RunAs is the user that OpenShift would have injected, or 0 for none.
	RunAs  int64
	Paused bool
}

// Result is what an import gives.
type Result struct {
	Objects []Object
	Notes   []Note
	// Generated holds the parameters that got a random value.
	Generated map[string]string
}

type importer struct {
	Options
	notes
	generated map[string]string
	// input is every object, those that will be left out too, since others refer to them.
	input []Object
	// origins are the namespaces that the objects come from.
	origins sets.Set[string]
}

// Import converts objects, and leaves its input as it is. It returns all errors, and then no objects.
func Import(input []Object, options Options) (Result, error) {
	im := &importer{Options: options, generated: map[string]string{}, origins: sets.New[string]()}
	expanded, err := im.expand(input)
	if err != nil {
		return Result{}, err
	}
	im.input = expanded

	var (
		objects []Object
		errs    []error
	)
	expanded = slices.DeleteFunc(slices.Clone(expanded), func(o Object) bool {
		why := im.unwanted(o)
		if why != "" {
			im.add(LeftOut, o, "", "%s", why)
		} else if o.namespace() != "" {
			im.origins.Insert(o.namespace())
		}
		return why != ""
	})
	for _, o := range expanded {
		o.fields = runtime.DeepCopyJSON(o.fields)
		converted, err := im.convert(o)
		objects, errs = append(objects, converted...), append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return Result{}, err
	}
	im.warnOfTwins(objects)
	// What pods and claims need goes first, so that no rollout starts without it.
	slices.SortStableFunc(objects, func(a, b Object) int { return cmp.Compare(applyOrder(a), applyOrder(b)) })
	return Result{Objects: objects, Notes: im.notes, Generated: im.generated}, nil
}

func (im *importer) convert(o Object) ([]Object, error) {
	if o.name() == "" {
		return nil, o.errorf("metadata.name", "it is missing or is not text")
	}
	im.dropAssigned(o)
	objects := []Object{o}
	switch {
	case o.is("Route"):
		objects = im.ingressFor(o)
	case o.is("Role") || o.is("ClusterRole"):
		im.modernRole(o)
	case o.is("RoleBinding") || o.is("ClusterRoleBinding"):
		im.modernBinding(o)
	default:
		im.updateVersion(o)
	}
	for _, o := range objects {
		if err := im.fitSchema(o); err != nil {
			return nil, err
		}
		im.convertImages(o)
		im.secure(o)
		im.move(o)
		if !o.is("DeploymentConfig") {
			continue
		}
		if im.warnOfRefusal(o); im.Paused {
			o.ensure("spec")["paused"] = true
			im.add(Changed, o, "spec.paused", "nothing rolls out until 'kubectl dc resume %s'", o.name())
		}
	}
	return objects, nil
}

func applyOrder(o Object) int {
	if pod, _ := o.podSpec(); pod != nil {
		return 2
	}
	if o.kind() == "Namespace" || o.kind() == "CustomResourceDefinition" {
		return 0
	}
	return 1
}

func (im *importer) warnOfTwins(objects []Object) {
	seen := sets.New[string]()
	for _, o := range objects {
		key := o.group() + " " + o.namespace() + " " + o.String()
		if seen.Has(key) {
			im.add(Warning, o, "", "the input has it more than once, and the last one applied counts")
		}
		seen.Insert(key)
	}
}

// find returns the input's object of this kind and name that another would mean.
func (im *importer) find(kind, namespace, name string) (Object, bool) {
	for _, o := range im.input {
		if o.is(kind) && o.name() == name && cmp.Or(o.namespace(), im.Namespace) == cmp.Or(namespace, im.Namespace) {
			return o, true
		}
	}
	return Object{}, false
}

var clusterScoped = sets.New("Namespace", "Node", "PersistentVolume", "ClusterRole", "ClusterRoleBinding", "StorageClass", "PriorityClass", "IngressClass",
	"RuntimeClass", "CustomResourceDefinition", "APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")

// move puts the object into the chosen namespace, and with it its references to the namespaces that moved.
func (im *importer) move(o Object) {
	if im.Namespace == "" {
		return
	}
	follow := func(reference fields, field string) {
		if from := reference.text("namespace"); from != im.Namespace && im.origins.Has(from) {
			reference["namespace"] = im.Namespace
			im.add(Changed, o, field, "%s is now %s", from, im.Namespace)
		}
	}
	for i, subject := range o.each("subjects") {
		if subject.text("kind") == "ServiceAccount" && subject.text("namespace") == "" {
			subject["namespace"] = im.Namespace
		}
		follow(subject, fmt.Sprintf("subjects[%d].namespace", i))
	}
	for field, reference := range o.tagReferences {
		follow(reference, field+".namespace")
	}
	if !clusterScoped.Has(o.kind()) {
		follow(o.at("metadata"), "metadata.namespace")
		o.at("metadata")["namespace"] = im.Namespace
	}
}
