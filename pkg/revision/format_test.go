package revision_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/randfill"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
)

// firstReleaseFields are those that a deployer of the first release keeps. Never add to them.
var firstReleaseFields = strings.Fields(`Format Stage First StartedAt EndedAt ProgressAt GrewAt PausedAt PausedFor Resumed Leaving
	Best.NewAsked Best.NewAvailable Best.OldLeft Hook.Pod Hook.PodUID Hook.Runs Hook.Retries Hook.NotBefore Hook.Tags Hook.Tagged.Written
	Hook.Tagged.Failure Hook.LastFailure Gate.Gates Gate.PausedGeneration PassedGates IgnoredHooks DeployerUID DeployerResizes Refusal Failure Expired Log`)

func TestOnlyAStateWithALaterFieldHasALaterFormat(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1)
	for _, path := range leafFields(reflect.TypeFor[revision.State](), "") {
		var state revision.State
		field := reflect.ValueOf(&state).Elem()
		for name := range strings.SplitSeq(path, ".") {
			if field = field.FieldByName(name); field.Kind() == reflect.Pointer {
				field.Set(reflect.New(field.Type().Elem()))
				field = field.Elem()
			}
		}
		for field.IsZero() {
			filler.Fill(field.Addr().Interface())
		}
		r := fixture.Revision(fixture.Config("web"), 1, revision.Running, 0)
		r.SetState(state)
		if stored, err := r.State(); err != nil || (stored.Format == 1) != slices.Contains(firstReleaseFields, path) {
			t.Errorf("a state with only %s has format %d, and the error %v", path, stored.Format, err)
		}
	}
}

func leafFields(of reflect.Type, prefix string) (paths []string) {
	for field := range of.Fields() {
		inner := field.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case field.Anonymous:
			paths = append(paths, leafFields(inner, prefix)...)
		case inner.Kind() == reflect.Struct && inner.PkgPath() == of.PkgPath():
			paths = append(paths, leafFields(inner, prefix+field.Name+".")...)
		default:
			paths = append(paths, prefix+field.Name)
		}
	}
	return paths
}
