package install

import (
	mathrand "math/rand"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	"k8s.io/apimachinery/pkg/api/equality"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/randfill"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

func TestRoundTripsThroughJSONAndProtobuf(t *testing.T) {
	scheme := runtime.NewScheme()
	Install(scheme)
	codecs := serializer.NewCodecFactory(scheme)
	kinds := []runtime.Object{
		&appsv1.DeploymentConfig{}, &appsv1.DeploymentConfigList{}, &appsv1.DeploymentRequest{},
		&appsv1.DeploymentConfigRollback{}, &appsv1.DeploymentLogOptions{},
	}
	for seed := range int64(40) {
		filler := fuzzer.FuzzerFor(metafuzzer.Funcs, mathrand.NewSource(seed), codecs).NilChance(0.4).MaxDepth(12).Funcs(
			func(value *intstr.IntOrString, c randfill.Continue) { *value = intstr.FromInt32(c.Int31()) })
		for _, kind := range kinds {
			original := kind.DeepCopyObject()
			filler.Fill(original)
			// Decoding applies the defaults, so this also shows that they change nothing a second time.
			scheme.Default(original)
			for _, format := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
				if got := throughInternal(t, codecs, format, original); !equality.Semantic.DeepEqual(original, got) {
					t.Fatalf("seed %d, %s (-want +got):\n%s", seed, format, gocmp.Diff(original, got))
				}
			}
		}
	}
}

func TestNoTriggersStayApartFromAbsentOnes(t *testing.T) {
	scheme := runtime.NewScheme()
	Install(scheme)
	for _, format := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		for want, triggers := range []appsv1.DeploymentTriggerPolicies{{}, nil} {
			config := &appsv1.DeploymentConfig{Spec: appsv1.DeploymentConfigSpec{Triggers: triggers}}
			if got := throughInternal(t, serializer.NewCodecFactory(scheme), format, config).(*appsv1.DeploymentConfig).Spec.Triggers; len(got) != want {
				t.Errorf("%s: %#v came back as %v", format, triggers, got)
			}
		}
	}
}

// throughInternal encodes, decodes to the internal form, encodes again and decodes to v1.
func throughInternal(t *testing.T, codecs serializer.CodecFactory, format string, object runtime.Object) runtime.Object {
	t.Helper()
	info, _ := runtime.SerializerInfoForMediaType(codecs.SupportedMediaTypes(), format)
	for _, version := range []schema.GroupVersion{apps.SchemeGroupVersion, appsv1.SchemeGroupVersion} {
		codec := codecs.CodecForVersions(info.Serializer, info.Serializer, appsv1.SchemeGroupVersion, version)
		encoded, err := runtime.Encode(codec, object)
		if err != nil {
			t.Fatal(err)
		}
		if object, err = runtime.Decode(codec, encoded); err != nil {
			t.Fatal(err)
		}
	}
	object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return object
}
