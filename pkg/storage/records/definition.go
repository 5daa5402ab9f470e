package records

import (
	"cmp"
	"context"
	_ "embed" // For definition.yaml.
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	restclient "k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/yaml"
)

// Definitions is the host's resource of CustomResourceDefinitions, and DefinitionName is that of the records.
var (
	Definitions    = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	DefinitionName = Resource.GroupResource().String()
)

// ErrDefinitionLost says that the CustomResourceDefinition was deleted, which deletes every record.
var ErrDefinitionLost = errors.New("the CustomResourceDefinition " + DefinitionName + " was deleted; the server restarts to rebuild the configs from their revisions")

//go:embed definition.yaml
var definitionManifest []byte

const originAnnotation = "dc-apiserver.io/origin"

// Definition is the records' CustomResourceDefinition, as this process first found it.
type Definition struct {
	records     client
	definitions metadata.ResourceInterface
	uid         types.UID
	// progressRecord holds no object. Writing it sends every watch of records an event with a new resource version.
	progressRecord types.NamespacedName

	lost     context.Context
	markLost context.CancelCauseFunc
}

// Find returns the definition, or the host's NotFound error. The namespace is the server's own.
func Find(ctx context.Context, host *restclient.Config, namespace string) (*Definition, error) {
	records, err := newClient(host)
	if err != nil {
		return nil, err
	}
	objects, err := metadata.NewForConfig(host)
	if err != nil {
		return nil, err
	}
	d := &Definition{records: records, definitions: objects.Resource(Definitions), progressRecord: types.NamespacedName{Namespace: namespace, Name: "progress"}}
	found, err := d.definitions.Get(ctx, DefinitionName, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	d.uid = found.UID
	d.lost, d.markLost = context.WithCancelCause(context.Background())
	return d, nil
}

// Ensure creates the definition if it is missing, and waits until the host serves records. If it is being deleted, that finishes first.
// The server creates it, and not the chart, so that no uninstall or prune deletes the records.
func Ensure(ctx context.Context, host *restclient.Config, namespace string) (d *Definition, err error) {
	objects, err := dynamic.NewForConfig(host)
	if err != nil {
		return nil, err
	}
	manifest := &unstructured.Unstructured{}
	if err := yaml.Unmarshal(definitionManifest, manifest); err != nil {
		return nil, err
	}
	var pending error
	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
		if d, pending = Find(ctx, host, namespace); apierrors.IsNotFound(pending) {
			if _, err := objects.Resource(Definitions).Create(ctx, manifest, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
				return false, err
			}
		}
		if pending == nil {
			_, pending = d.listProgressRecord(ctx)
			pending = cmp.Or(d.check(ctx), pending)
		}
		if pending != nil {
			klog.FromContext(ctx).V(1).Info("Waiting for the host to serve records", "reason", pending)
		}
		return pending == nil, nil
	})
	if err != nil {
		return nil, fmt.Errorf("creating the CustomResourceDefinition %s: %w", DefinitionName, errors.Join(err, pending))
	}
	return d, nil
}

// Lost ends with ErrDefinitionLost once the definition is known to be deleted. From then on, every call to its stores fails.
func (d *Definition) Lost() context.Context { return d.lost }

// Origin is empty until SetOrigin has declared the records complete.
func (d *Definition) Origin(ctx context.Context) (types.UID, error) {
	live, err := d.read(ctx)
	if err != nil {
		return "", err
	}
	return types.UID(live.Annotations[originAnnotation]), nil
}

// SetOrigin declares the records complete for the installation with this UID. An empty UID declares them stale.
func (d *Definition) SetOrigin(ctx context.Context, origin types.UID) error {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:%q}}}`, d.uid, originAnnotation, origin)
	_, err := d.definitions.Patch(ctx, DefinitionName, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// check fails if the definition is gone or being deleted. Call it whenever the host says that a record is absent:
// reporting every object as deleted would make the garbage collector delete their dependents. The host sets the
// definition's deletionTimestamp before it deletes any record, so a check that passes proves that the absence is real.
func (d *Definition) check(ctx context.Context) error {
	if _, err := d.read(ctx); err != nil {
		return apierrors.NewServiceUnavailable(err.Error())
	}
	return nil
}

func (d *Definition) read(ctx context.Context) (*metav1.PartialObjectMetadata, error) {
	live, err := d.definitions.Get(ctx, DefinitionName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && (live.UID != d.uid || live.DeletionTimestamp != nil) {
		d.markLost(ErrDefinitionLost)
	}
	if d.lost.Err() != nil {
		return nil, ErrDefinitionLost
	}
	return live, err
}
