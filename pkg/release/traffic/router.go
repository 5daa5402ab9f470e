package traffic

import (
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// Routers lists the kinds of route that a plan can name. A new kind is one file, and one line here.
var Routers = []Router{HTTPRoute, GRPCRoute}

// Kind is a kind of the user's objects that a rollout steers by writing one field. Its methods are pure, and take that field as JSON.
type Kind interface {
	Info() Info
	// Unsteer takes our changes out of a field that someone has edited since we wrote it.
	Unsteer(s Split, edited, written, original json.RawMessage) json.RawMessage
}

// Router is a Kind that can divide requests between the user's Service and a revision's own.
type Router interface {
	Kind
	// LeadsTo reports whether the field gives requests to the split's Service.
	LeadsTo(s Split, field json.RawMessage) bool
	// Check says why the named object cannot be steered at every percentage, or returns nil.
	Check(s Split, name string, original json.RawMessage) error
	// Steer returns the field with the split applied.
	Steer(s Split, original json.RawMessage) json.RawMessage
	// Accepted returns nil once the data plane follows the object as it is now.
	Accepted(object *unstructured.Unstructured) error
}

// Info describes a Kind.
type Info struct {
	Kind     string
	Resource schema.GroupVersionResource
	// Field is the path of the field that is written.
	Field []string
	// API names what a cluster has to install in order to serve the kind.
	API string
}

// Split divides what a route sends to the user's Service between that Service and the canary's own.
type Split struct {
	Namespace, Service, Canary string
	// Percent is the canary's share.
	Percent int
	// Header, if set, sends a request to the canary regardless of Percent.
	Header string
}

// Kinds lists the Service and all routers.
func Kinds() []Kind {
	kinds := []Kind{Service{}}
	for _, router := range Routers {
		kinds = append(kinds, router)
	}
	return kinds
}

// Missing is the error for a plan's route that is not there.
func Missing(name string) error {
	var kinds []string
	for _, router := range Routers {
		kinds = append(kinds, router.Info().Kind)
	}
	return fmt.Errorf("the %s %s does not exist, and no Route of that name is served through a Gateway", strings.Join(kinds, " or "), name)
}

// FieldOf returns the field that is steered in an object of this kind.
func FieldOf(kind Kind, object *unstructured.Unstructured) json.RawMessage {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, kind.Info().Field...)
	return Encode(value)
}

// Encode sorts the keys of objects, so that equal values have equal bytes.
func Encode(value any) json.RawMessage {
	var generic any
	text, err := json.Marshal(value)
	utilruntime.Must(err) // Whatever came from JSON encodes.
	utilruntime.Must(utiljson.Unmarshal(text, &generic))
	text, err = json.Marshal(generic)
	utilruntime.Must(err)
	return text
}

// Decode ignores errors, so that a damaged annotation still gives as much of the field as it has.
func Decode[T any](text json.RawMessage) (value T) {
	_ = json.Unmarshal(text, &value)
	return value
}
