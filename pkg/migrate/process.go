package migrate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	templatev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/template/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

// maxProcessedBytes bounds what the parameters and labels may add to the objects of a Template that the server processes.
const maxProcessedBytes = 3 << 20

// Cluster is where a processed Template will be applied.
type Cluster struct {
	// Groups are the API groups that it serves.
	Groups    []string
	Namespace string
	// Routes says what Routes become if it serves none.
	Routes route.Settings
}

// Process is what `oc process` asks for: a copy of the Template with its parameters filled in, and its objects as the
// cluster takes them. An object that cannot be converted stays as it is, with a note, and is the cluster's to refuse.
func Process(template *templatev1.Template, cluster Cluster, random io.Reader) (*templatev1.Template, []Note, field.ErrorList) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(template)
	if err != nil {
		return nil, nil, field.ErrorList{field.Invalid(field.NewPath("objects"), field.OmitValueType{}, err.Error())}
	}
	served := sets.New(cluster.Groups...)
	im := newImporter(Options{Random: random, KeepStreams: served.Has(imagev1.GroupName), KeepRoutes: served.Has(routev1.GroupName), Routes: cluster.Routes})
	im.served, im.inServer, im.appliedIn, im.maxAddedBytes = served, true, cluster.Namespace, maxProcessedBytes
	source := Object{fields: content}
	source.fields["kind"] = "Template"
	im.coerce(source)
	expanded, filler, invalid := im.process(source)
	var errs field.ErrorList
	for _, each := range invalid {
		errs = append(errs, field.Invalid(field.NewPath(each.field), field.OmitValueType{}, each.err.Error()))
	}
	if len(errs) > 0 {
		return nil, nil, errs
	}
	// Drop the notes on the Template itself: users of oc process expect generated values.
	im.notes = slices.DeleteFunc(im.notes, func(note Note) bool { return note.Object == source.String() })

	im.noteRoutes(expanded)
	var objects []Object
	for _, o := range im.wanted(expanded) {
		converted, err := im.convert(o)
		if err != nil {
			im.add(Warning, o, "", "the cluster may refuse it: %v", firstError(err, o))
			converted = []Object{o}
		}
		objects = append(objects, converted...)
	}
	sortForApply(objects)
	// Drop the notes on status: generators write an empty one, and the cluster would ignore it.
	im.notes = slices.DeleteFunc(im.notes, func(note Note) bool { return note.Field == "status" })

	processed := template.DeepCopy()
	processed.Message, processed.Objects = filler.Fill(template.Message), []runtime.RawExtension{}
	for i := range processed.Parameters {
		processed.Parameters[i].Value = filler.Values[processed.Parameters[i].Name]
	}
	for _, o := range objects {
		encoded, err := json.Marshal(o.fields)
		utilruntime.Must(err) // Whatever came from JSON encodes.
		processed.Objects = append(processed.Objects, runtime.RawExtension{Raw: encoded})
	}
	return processed, im.notes, nil
}

// firstError picks the first of the errors in converting o, and leaves out the name of o, which its note has.
func firstError(err error, o Object) error {
	switch first, found := errors.AsType[fieldError](err); {
	case !found:
		return err
	case first.object.String() == o.String():
		return fmt.Errorf("%s: %w", first.field, first.err)
	default:
		return first
	}
}
