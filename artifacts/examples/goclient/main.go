// Command goclient applies a DeploymentConfig and follows its rollout, with the generated clientset,
// an apply configuration and an informer. It uses the current context of your kubeconfig.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	appsv1ac "github.com/dc-apiserver/dc-apiserver/pkg/generated/applyconfiguration/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/generated/clientset/versioned"
	"github.com/dc-apiserver/dc-apiserver/pkg/generated/informers/externalversions"
)

func main() {
	namespace := flag.String("namespace", "default", "where to put the config")
	image := flag.String("image", "nginx:1.27", "what to roll out")
	flag.Parse()
	if err := rollOut(context.Background(), *namespace, *image); err != nil {
		log.Fatal(err)
	}
}

func rollOut(ctx context.Context, namespace, image string) error {
	kubeconfig, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		return err
	}
	client, err := versioned.NewForConfig(kubeconfig)
	if err != nil {
		return err
	}

	desired := appsv1ac.DeploymentConfig("hello", namespace).WithSpec(appsv1ac.DeploymentConfigSpec().
		WithReplicas(2).
		WithTemplate(corev1ac.PodTemplateSpec().
			WithLabels(map[string]string{"app": "hello"}).
			WithSpec(corev1ac.PodSpec().WithContainers(corev1ac.Container().WithName("hello").WithImage(image)))))
	applied, err := client.AppsV1().DeploymentConfigs(namespace).Apply(ctx, desired, metav1.ApplyOptions{FieldManager: "goclient"})
	if err != nil {
		return err
	}

	ctx, done := context.WithCancelCause(ctx)
	defer done(nil)
	errRolledOut := errors.New("rolled out")
	look := func(object any) {
		config := object.(*appsv1.DeploymentConfig)
		if config.UID != applied.UID || config.Status.ObservedGeneration < applied.Generation {
			return
		}
		progress := config.Status.Condition(appsv1.DeploymentProgressing)
		fmt.Println(progress.Message)
		switch {
		case config.Status.Condition(appsv1.DeploymentStalled).Status == corev1.ConditionTrue:
			done(errors.New(progress.Reason))
		case config.Status.Condition(appsv1.DeploymentReconciling).Status == corev1.ConditionFalse:
			done(errRolledOut)
		}
	}
	factory := externalversions.NewSharedInformerFactoryWithOptions(client, 0, externalversions.WithNamespace(namespace))
	handler := cache.ResourceEventHandlerFuncs{AddFunc: look, UpdateFunc: func(_, object any) { look(object) }}
	if _, err := factory.Apps().V1().DeploymentConfigs().Informer().AddEventHandler(handler); err != nil {
		return err
	}
	factory.Start(ctx.Done())

	<-ctx.Done()
	if err := context.Cause(ctx); !errors.Is(err, errRolledOut) {
		return err
	}
	return nil
}
