package traffic

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
)

const (
	// WebhookPath is where the server answers the host's admission reviews.
	WebhookPath = "/keep-steering"
	// WebhookConfiguration is the name of the chart's MutatingWebhookConfiguration.
	WebhookConfiguration = "dc-apiserver"
)

// ServeWebhook keeps an object steered when a tool applies the version that will be handed back. Such an apply then changes
// nothing, and a server-side dry run shows no drift. The answer depends on the request alone, so any caller may have it.
func ServeWebhook(response http.ResponseWriter, request *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(request.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(response, "the body must be an AdmissionReview with a request", http.StatusBadRequest)
		return
	}
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	if patch := keepSteered(review.Request); patch != nil {
		review.Response.Patch, review.Response.PatchType = patch, new(admissionv1.PatchTypeJSONPatch)
	}
	review.Request = nil
	responsewriters.WriteRawJSON(http.StatusOK, review, response)
}

// keepSteered returns a JSON patch, or nil. It leaves a real edit to the controller, and so any write that changes the record.
func keepSteered(request *admissionv1.AdmissionRequest) []byte {
	before, after := &unstructured.Unstructured{}, &unstructured.Unstructured{}
	if before.UnmarshalJSON(request.OldObject.Raw) != nil || after.UnmarshalJSON(request.Object.Raw) != nil || kindOf(before) == nil || kindOf(before) != kindOf(after) {
		return nil
	}
	stored, applied := asUserObject(before), asUserObject(after)
	if stored.record.Config == "" || stored.edited() || !reflect.DeepEqual(stored.record, applied.record) ||
		!applied.edited() || !bytes.Equal(applied.live(), stored.record.Original) {
		return nil
	}
	return fmt.Appendf(nil, `[{"op":"add","path":"/%s","value":%s}]`, strings.Join(kindOf(before).Info().Field, "/"), stored.record.Written)
}

// KeepSteering is the same for a controller that is about to replace live with next.
func KeepSteering(next, live *unstructured.Unstructured) {
	stored, field := asUserObject(live), kindOf(live).Info().Field
	if stored.record.Config != "" && !stored.edited() && bytes.Equal(asUserObject(next).live(), stored.record.Original) {
		steered, _, _ := unstructured.NestedFieldNoCopy(live.Object, field...)
		utilruntime.Must(unstructured.SetNestedField(next.Object, steered, field...)) // It has just been read from next.
	}
}
