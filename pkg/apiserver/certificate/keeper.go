// Package certificate gives the server a certificate, renews it, and has the host trust it through the APIService.
package certificate

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"

	"github.com/dc-apiserver/dc-apiserver/pkg/apierror"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/handover"
)

const (
	checkPeriod = 10 * time.Second
	retryPeriod = time.Second
)

// Keeper writes the CAs of Issuer, or else those in BundleFile, to the APIServices' caBundle. With neither it does nothing.
type Keeper struct {
	Host       dynamic.Interface
	Issuer     *Issuer
	BundleFile string
	// Others names the APIServices that the server has beside that of apps.openshift.io.
	Others []string
	// Webhook names a MutatingWebhookConfiguration with one webhook, which gets the bundle too if it exists.
	Webhook string

	lock      sync.Mutex
	serving   secretData
	listeners []dynamiccertificates.Listener
}

var _ dynamiccertificates.CertKeyContentProvider = (*Keeper)(nil)

// Start gets the Issuer's first certificate.
func (k *Keeper) Start(ctx context.Context) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultRetry, raced, func() error {
		_, err := k.bundle(ctx)
		return err
	})
}

// Run keeps the certificate and the APIService up to date until the context ends.
func (k *Keeper) Run(ctx context.Context) {
	if k.Issuer == nil && k.BundleFile == "" {
		return
	}
	period := checkPeriod
	if k.Issuer != nil {
		period = min(period, k.Issuer.Lifetime/30)
	}
	for {
		pause := period
		if err := k.sync(ctx); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Cannot bring the certificates up to date")
			pause = min(period, retryPeriod)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (k *Keeper) sync(ctx context.Context) (err error) {
	for _, name := range append([]string{handover.APIServiceName}, k.Others...) {
		err = errors.Join(err, k.publish(ctx, handover.APIServices, name, "/spec/caBundle"))
	}
	webhooks := admissionregistrationv1.SchemeGroupVersion.WithResource("mutatingwebhookconfigurations")
	return errors.Join(err, apierror.IgnoreNotFound(k.publish(ctx, webhooks, k.Webhook, "/webhooks/0/clientConfig/caBundle")))
}

// publish writes the bundle to the field at this JSON pointer.
func (k *Keeper) publish(ctx context.Context, resource schema.GroupVersionResource, name, pointer string) error {
	// Read the object before the bundle, so that a slow replica gets a conflict and cannot overwrite a newer bundle.
	object, err := k.Host.Resource(resource).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	bundle, err := k.bundle(ctx)
	if err != nil {
		return err
	}
	want := base64.StdEncoding.EncodeToString(bundle)
	if text, err := object.MarshalJSON(); err != nil || bytes.Contains(text, fmt.Appendf(nil, `"caBundle":%q`, want)) {
		return err
	}
	patch := fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/resourceVersion","value":%q},{"op":"add","path":%q,"value":%q}]`, object.GetResourceVersion(), pointer, want)
	_, err = k.Host.Resource(resource).Patch(ctx, name, types.JSONPatchType, patch, metav1.PatchOptions{})
	return err
}

func (k *Keeper) bundle(ctx context.Context) ([]byte, error) {
	if k.Issuer == nil {
		return os.ReadFile(k.BundleFile)
	}
	current, err := k.Issuer.renew(ctx, time.Now())
	if err != nil {
		return nil, fmt.Errorf("keeping the Secret %s: %w", SecretName, err)
	}
	k.lock.Lock()
	changed, listeners := !bytes.Equal(k.serving[corev1.TLSCertKey], current[corev1.TLSCertKey]), k.listeners
	k.serving = current
	k.lock.Unlock()
	if changed {
		for _, listener := range listeners {
			listener.Enqueue()
		}
	}
	return current[bundleKey], nil
}

// Check fails if the certificate in use has expired, so that the server is taken out of its Service.
func (k *Keeper) Check(*http.Request) error {
	if cert, key := k.CurrentCertKeyContent(); k.Issuer != nil && k.Issuer.age(cert, key, time.Now()) >= 1 {
		return errors.New("the serving certificate has expired and could not be renewed")
	}
	return nil
}

// Name identifies the certificate in logs.
func (*Keeper) Name() string { return SecretName }

// CurrentCertKeyContent returns the serving certificate and its key.
func (k *Keeper) CurrentCertKeyContent() (cert, key []byte) {
	k.lock.Lock()
	defer k.lock.Unlock()
	return k.serving[corev1.TLSCertKey], k.serving[corev1.TLSPrivateKeyKey]
}

// AddListener registers a listener that is told of each new certificate.
func (k *Keeper) AddListener(listener dynamiccertificates.Listener) {
	k.lock.Lock()
	defer k.lock.Unlock()
	k.listeners = append(k.listeners, listener)
}
