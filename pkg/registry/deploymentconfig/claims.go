package deploymentconfig

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
)

const (
	claimsTimeout = 2 * time.Second
	// maxClaims bounds the requests that one write causes.
	maxClaims = 10
)

// claimWarnings warns of each PersistentVolumeClaim that a surge pod may not get while an old pod runs. It skips unreadable claims.
func (h Host) claimWarnings(ctx context.Context, config, old *appsv1.DeploymentConfig) (warnings []string) {
	claims, strategy := references.Claims(config.Spec.Template), &config.Spec.Strategy
	if len(claims) == 0 || strategy.Type != appsv1.DeploymentStrategyTypeRolling || revision.SameTemplate(config, old) && equality.Semantic.DeepEqual(*strategy, old.Spec.Strategy) {
		return nil
	}
	if surge, _ := intstr.GetScaledValueFromIntOrPercent(strategy.RollingParams.MaxSurge, 100, true); surge == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, claimsTimeout)
	defer cancel()
	for _, name := range claims[:min(len(claims), maxClaims)] {
		claim, err := h.Client.CoreV1().PersistentVolumeClaims(config.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			continue
		}
		if modes := claim.Spec.AccessModes; len(modes) > 0 && !slices.Contains(modes, corev1.ReadWriteMany) && !slices.Contains(modes, corev1.ReadOnlyMany) {
			warnings = append(warnings, fmt.Sprintf(
				"spec.strategy: the claim %s is %s, so a new pod may wait for a volume that an old pod holds; use Recreate, or maxSurge: 0", name, modes[0]))
		}
	}
	return warnings
}
