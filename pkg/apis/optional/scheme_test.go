package optional

import (
	"fmt"
	mathrand "math/rand"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	"k8s.io/apimachinery/pkg/api/equality"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"

	imagev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/image/v1"
	projectv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/project/v1"
	routev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/route/v1"
	templatev1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/template/v1"
)

func TestRoundTripsThroughJSONAndProtobuf(t *testing.T) {
	kinds := []runtime.Object{
		&imagev1.ImageStreamList{}, &imagev1.ImageStreamTagList{}, &imagev1.ImageStreamImage{}, &imagev1.ImageStreamImport{}, &templatev1.TemplateList{},
		&routev1.RouteList{}, &projectv1.ProjectList{}, &projectv1.ProjectRequest{},
	}
	for seed := range int64(20) {
		filler := fuzzer.FuzzerFor(metafuzzer.Funcs, mathrand.NewSource(seed), Codecs).NilChance(0.3).Funcs(
			func(value *runtime.RawExtension, c randfill.Continue) {
				value.Raw = fmt.Appendf(nil, `{"a":%d}`, c.Int31())
			})
		for _, kind := range kinds {
			original := kind.DeepCopyObject()
			filler.Fill(original)
			for _, codec := range []runtime.Codec{StorageCodec, Codecs.LegacyCodec(Versions...)} {
				got, err := runtime.Decode(codec, []byte(runtime.EncodeOrDie(codec, original)))
				if err != nil || !equality.Semantic.DeepEqual(original, got) {
					t.Fatalf("seed %d: %v (-want +got):\n%s", seed, err, gocmp.Diff(original, got))
				}
			}
		}
	}
}
