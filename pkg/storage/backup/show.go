package backup

import (
	"fmt"
	"io"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/storage/configstore"
)

// manifest is a config as a user would apply it.
type manifest struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta           `json:"metadata"`
	Spec     appsv1.DeploymentConfigSpec `json:"spec"`
}

// Show prints configs as manifests for `kubectl apply`. Each selector is NAMESPACE or NAMESPACE/NAME; none selects all.
func Show(out io.Writer, configs []*appsv1.DeploymentConfig, selectors []string) error {
	for _, selector := range selectors {
		if !slices.ContainsFunc(configs, func(config *appsv1.DeploymentConfig) bool { return selects(selector, config) }) {
			return fmt.Errorf("the backup has no config in a namespace or with a NAMESPACE/NAME %q", selector)
		}
	}
	for _, config := range configs {
		if len(selectors) > 0 && !slices.ContainsFunc(selectors, func(selector string) bool { return selects(selector, config) }) {
			continue
		}
		// With the change annotation the config would look restored, and wait for revisions that never arrive.
		annotations := maps.Clone(config.Annotations)
		delete(annotations, extension.ChangeAnnotation)
		delete(annotations, extension.HistoryAnnotation)
		delete(annotations, extension.RouteAccessAnnotation)
		delete(annotations, extension.AuthorsAnnotation)
		// Leave out the owner references too: the garbage collector would delete a config whose owner is gone.
		text, err := yaml.Marshal(manifest{
			TypeMeta: metav1.TypeMeta{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: appsv1.ConfigKind.Kind},
			Metadata: metav1.ObjectMeta{Namespace: config.Namespace, Name: config.Name, Labels: config.Labels, Annotations: annotations},
			Spec:     config.Spec,
		})
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "---\n# uid: %q, latestVersion: %d\n%s", config.UID, config.Status.LatestVersion, text); err != nil {
			return err
		}
	}
	return nil
}

func selects(selector string, config *appsv1.DeploymentConfig) bool {
	return selector == config.Namespace || selector == configstore.Key(config).String()
}
