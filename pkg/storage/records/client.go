package records

import (
	"context"
	"encoding/json"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	restclient "k8s.io/client-go/rest"
)

// client reads and writes records. It decodes straight into the record type: the dynamic client
// would pass over each payload several times.
type client struct{ rest restclient.Interface }

func newClient(host *restclient.Config) (client, error) {
	config := restclient.CopyConfig(host)
	config.APIPath, config.GroupVersion = "/apis", new(Resource.GroupVersion())
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	rest, err := restclient.RESTClientFor(config)
	return client{rest}, err
}

func (c client) request(verb, namespace string) *restclient.Request {
	return c.rest.Verb(verb).NamespaceIfScoped(namespace, namespace != "").Resource(Resource.Resource)
}

func receive[T record | recordList](ctx context.Context, request *restclient.Request) (*T, error) {
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw() // result.Error has returned the same error.
	received := new(T)
	return received, json.Unmarshal(body, received)
}

func (c client) get(ctx context.Context, id types.NamespacedName) (*record, error) {
	return receive[record](ctx, c.request("GET", id.Namespace).Name(id.Name))
}

func (c client) list(ctx context.Context, namespace string, options metav1.ListOptions) (*recordList, error) {
	return receive[recordList](ctx, c.selecting(namespace, options))
}

func (c client) watch(ctx context.Context, namespace string, options metav1.ListOptions) (io.ReadCloser, error) {
	options.Watch = true
	return c.selecting(namespace, options).Stream(ctx)
}

func (c client) selecting(namespace string, options metav1.ListOptions) *restclient.Request {
	return c.request("GET", namespace).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

// put creates the record, or updates it if it has a resource version. It returns the new version.
func (c client) put(ctx context.Context, r *record) (string, error) {
	request := c.request("POST", r.Metadata.Namespace)
	if r.Metadata.ResourceVersion != "" {
		request = c.request("PUT", r.Metadata.Namespace).Name(r.Metadata.Name)
	}
	body, err := json.Marshal(r)
	if err != nil {
		return "", err
	}
	// Save the host work: it skips the check for duplicate fields, and responds with the metadata only.
	written, err := receive[record](ctx, request.Param("fieldValidation", metav1.FieldValidationIgnore).
		SetHeader("Content-Type", runtime.ContentTypeJSON).
		SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1").Body(body))
	if err != nil {
		return "", err
	}
	return written.Metadata.ResourceVersion, nil
}

// patch sets the payload without a resource version precondition.
func (c client) patch(ctx context.Context, id types.NamespacedName, content payload) error {
	body, err := json.Marshal(content)
	if err != nil {
		return err
	}
	return c.rest.Patch(types.MergePatchType).Namespace(id.Namespace).Resource(Resource.Resource).Name(id.Name).Body(body).Do(ctx).Error()
}

func (c client) delete(ctx context.Context, id types.NamespacedName, resourceVersion string) error {
	body, err := json.Marshal(metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &resourceVersion}})
	if err != nil {
		return err
	}
	return c.request("DELETE", id.Namespace).Name(id.Name).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Error()
}
