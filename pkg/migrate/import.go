package migrate

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	projectv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/project/v1"
	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	templatev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/template/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

// Options say how to import.
type Options struct {
	// Namespace is where everything goes, or empty to leave that as it is.
	Namespace string
	// Parameters come from -p, and a Template must declare each. Remembered ones come from --param-file, and have lower priority.
	Parameters, Remembered map[string]string
	// Random is the source of generated parameters.
	Random io.Reader

	// Sources maps [NS/]STREAM:TAG to an image, and Rewrites one start of an image's name to another.
	Sources, Rewrites map[string]string
	FollowImages      bool
	// KeepStreams keeps image streams and the triggers on them, for a server that serves them.
	KeepStreams bool
	// KeepRoutes keeps Routes, for a server that serves them. Otherwise Routes says what they become.
	KeepRoutes bool
	Routes     route.Settings
	// Application, if set, says which application a file belongs to. A value that is remembered as NAME@APPLICATION wins.
	Application func(file string) string
	// SeparateApplications generates a parameter's value once for each application, and not once for all Templates.
	SeparateApplications bool

	// RunAs is the user that OpenShift would have injected, or 0 for none.
	RunAs  int64
	Paused bool
}

// Result is what an import gives.
type Result struct {
	Objects []Object
	Notes   []Note
	// Generated holds the parameters that got a random value, as NAME or NAME@APPLICATION.
	Generated map[string]string
	// Failed has the errors of each file that gave no objects.
	Failed map[string]error
}

type importer struct {
	Options
	notes
	// index has those objects that will be left out too, since others refer to them.
	*index
	generated map[string]string
	failed    map[string]error
	// origins are the namespaces that the objects come from.
	origins sets.Set[string]
	// served has the API groups of the cluster, if that is known.
	served sets.Set[string]
	// inServer says that the notes go to users of `oc process`, which has none of import's flags. appliedIn is their namespace.
	inServer  bool
	appliedIn string
	// routes are those of the Template that the server processes.
	routes []*routev1.Route
	// maxAddedBytes bounds what one Template's parameters and labels add to its objects.
	maxAddedBytes int
}

func newImporter(options Options) *importer {
	return &importer{Options: options, generated: map[string]string{}, failed: map[string]error{}, origins: sets.New[string](), maxAddedBytes: 16 << 20}
}

// advice is the way out that the reader has: with a flag of import, or in the Template.
func (im *importer) advice(withFlag, inTemplate string) string {
	if im.inServer {
		return inTemplate
	}
	return withFlag
}

// setting names a flag of import, or the chart value that does the same for `oc process`.
func (im *importer) setting(flag, chartValue string) string {
	return im.advice(flag, "dc-apiserver's chart value "+chartValue)
}

func (im *importer) fail(o Object, err error) {
	if err != nil {
		im.failed[o.File] = errors.Join(im.failed[o.File], err)
	}
}

// Import converts objects, and leaves its input as it is. It returns all errors, and then no objects.
func Import(input []Object, options Options) (Result, error) {
	result, err := ImportEach(input, options)
	for _, file := range slices.Sorted(maps.Keys(result.Failed)) {
		err = errors.Join(err, result.Failed[file])
	}
	if err != nil {
		return Result{}, err
	}
	return result, nil
}

// ImportEach is Import, but it skips a file with an error and lists it in Failed. It returns an error only for bad options.
func ImportEach(input []Object, options Options) (Result, error) {
	im := newImporter(options)
	expanded, err := im.expand(input)
	var objects []Object
	for _, o := range im.wanted(expanded) {
		converted, err := im.convert(o)
		objects = append(objects, converted...)
		im.fail(o, err)
	}
	objects = slices.DeleteFunc(objects, func(o Object) bool { return im.failed[o.File] != nil })
	im.notes = slices.DeleteFunc(im.notes, func(note Note) bool { return im.failed[note.File] != nil })
	im.warnOfTwins(objects)
	sortForApply(objects)
	return Result{Objects: objects, Notes: im.notes, Generated: im.generated, Failed: im.failed}, err
}

// wanted indexes the objects, and returns copies of those that go into the output.
func (im *importer) wanted(objects []Object) (kept []Object) {
	im.index = newIndex(objects, im.Namespace)
	for _, o := range objects {
		if why := im.unwanted(o); why != "" {
			im.add(LeftOut, o, "", "%s", why)
			continue
		}
		if o.namespace() != "" && !o.chartsOwn() {
			im.origins.Insert(o.namespace())
		}
		kept = append(kept, o.derived(runtime.DeepCopyJSON(o.fields)))
	}
	return kept
}

// chartsOwn reports whether Helm rendered the object and it is not of an OpenShift kind. Such an object keeps its namespace,
// and changes only if a flag asks for it or no cluster would accept it.
func (o Object) chartsOwn() bool { return o.charted && !o.ofOpenShift() }

func (im *importer) convert(o Object) (_ []Object, err error) {
	if err := checkRendered(o); err != nil {
		return nil, err
	}
	if o.name() == "" && (o.at("metadata").text("generateName") == "" || o.exported()) && !o.chartsOwn() {
		return nil, o.errorf("metadata.name", "it is missing or is not text")
	}
	if !o.chartsOwn() {
		im.dropAssigned(o)
	}
	objects := []Object{o}
	switch {
	case o.is("Route"):
		if objects, err = im.convertRoute(o); err != nil {
			return nil, err
		}
	case (o.is("Project") || o.is("ProjectRequest")) && im.served.Has(projectv1.GroupName):
		im.setVersion(o, projectv1.SchemeGroupVersion.String())
	case o.is("Project") || o.is("ProjectRequest"):
		im.convertProject(o)
	case o.is("Role") || o.is("ClusterRole"):
		im.modernRole(o)
	case o.is("RoleBinding") || o.is("ClusterRoleBinding"):
		im.modernBinding(o)
	case o.is("Template"):
		im.setVersion(o, templatev1.SchemeGroupVersion.String())
	default:
		im.updateVersion(o)
		im.setIngressClass(o)
	}
	for _, made := range objects {
		if !o.chartsOwn() {
			if err := im.fitSchema(made); err != nil {
				return nil, err
			}
		}
		im.convertImages(made)
		im.reportDependencies(made)
		im.secure(made)
		if !o.chartsOwn() {
			im.move(made)
		}
	}
	if o.is("DeploymentConfig") {
		if im.warnOfRefusal(o); im.Paused {
			o.ensure("spec")["paused"] = true
			im.add(Changed, o, "spec.paused", "nothing rolls out until 'kubectl dc resume %s'", o.name())
		}
	}
	return objects, nil
}

// checkRendered detects an unrendered Helm template that is valid YAML because all its {{ }} are quoted.
// It looks only at names, hosts and images, since other fields, such as alerting rules, may rightly have {{ }}.
func checkRendered(o Object) error {
	texts := []string{o.name(), o.namespace(), o.at("spec").text("host")}
	for _, container := range o.containers {
		texts = append(texts, container.text("image"))
	}
	if slices.ContainsFunc(texts, helmAction.MatchString) {
		return fmt.Errorf("%s: %w", o.File, ErrUnrendered)
	}
	return nil
}

// sortForApply puts first what pods and claims need, so that no rollout starts without it.
func sortForApply(objects []Object) {
	var ranks [3][]Object
	for _, o := range objects {
		ranks[applyOrder(o)] = append(ranks[applyOrder(o)], o)
	}
	copy(objects, slices.Concat(ranks[:]...))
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
		if im.SeparateApplications {
			key += " " + im.applicationOf(o)
		}
		if seen.Has(key) && o.name() != "" {
			im.add(Warning, o, "", "the input has it more than once, and the last one applied counts")
		}
		seen.Insert(key)
	}
}

func (im *importer) applicationOf(o Object) string {
	if im.Application == nil {
		return ""
	}
	return im.Application(o.File)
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
		o.ensure("metadata")["namespace"] = im.Namespace
	}
}
