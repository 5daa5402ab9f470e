package template

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	genericrequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/client-go/discovery"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/optional"
	templatev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/template/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/migrate"
	"github.com/dc-apiserver/dc-apiserver/pkg/registry/base"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/route"
)

// processREST is the resource processedtemplates.
type processREST struct {
	base.View
	host   discovery.DiscoveryInterface
	routes route.Settings
}

var _ rest.Creater = (*processREST)(nil) //nolint:misspell // The library spells it so.

func (*processREST) New() runtime.Object { return &templatev1.Template{} }

// Create returns the Template with its parameters filled in, and its objects as this cluster takes them.
func (r *processREST) Create(ctx context.Context, object runtime.Object, validate rest.ValidateObjectFunc, _ *metav1.CreateOptions) (runtime.Object, error) {
	template := object.(*templatev1.Template)
	invalid := func(errs field.ErrorList) error {
		return apierrors.NewInvalid(optional.Templates.Kind.GroupKind(), template.Name, apierror.First(errs))
	}
	if errs := validateContent(template); len(errs) > 0 {
		return nil, invalid(errs)
	}
	if err := validate(ctx, template.DeepCopy()); err != nil {
		return nil, err
	}
	groups, err := r.host.ServerGroups()
	if err != nil {
		return nil, apierrors.NewServiceUnavailable("asking which APIs the cluster serves: " + err.Error())
	}
	cluster := migrate.Cluster{Namespace: genericrequest.NamespaceValue(ctx), Routes: r.routes}
	cluster.Routes.Gateway.Listeners = route.UsualListeners("", "")
	for _, group := range groups.Groups {
		cluster.Groups = append(cluster.Groups, group.Name)
	}
	processed, notes, errs := migrate.Process(template, cluster, cryptorand.Reader)
	if len(errs) > 0 {
		return nil, invalid(errs)
	}
	for _, text := range warningsOf(notes) {
		warning.AddWarning(ctx, "", revision.OneLine(text))
	}
	processed.ManagedFields = nil
	return processed, nil
}

// warningsOf merges the same note on several objects into one warning. A response has room for about 4,000
// characters of warnings, so those about what is missing from the result go first.
func warningsOf(notes []migrate.Note) (warnings []string) {
	urgency := func(note migrate.Note) int {
		switch {
		case note.Field == "" && note.Action != migrate.Supply:
			return 0
		case note.Action == migrate.Supply:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(notes, func(a, b migrate.Note) int { return cmp.Compare(urgency(a), urgency(b)) })
	var order []migrate.Note
	objects := map[migrate.Note][]string{}
	for _, note := range notes {
		common := migrate.Note{Action: note.Action, Field: note.Field, Message: note.Message}
		if objects[common] == nil {
			order = append(order, common)
		}
		objects[common] = append(objects[common], note.Object)
	}
	for _, common := range order {
		// Keep each warning short, because the library truncates long ones when there are many.
		for names := range slices.Chunk(objects[common], 4) {
			shown := common
			shown.Object = strings.Join(names, ", ")
			warnings = append(warnings, shown.String())
		}
	}
	return warnings
}
