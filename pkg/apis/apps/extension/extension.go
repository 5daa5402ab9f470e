// Package extension reads the annotations under dc-apiserver.io/ by which a config asks for what
// OpenShift lacks. They are annotations because oc rewrites whole objects and would drop a new field.
package extension

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
)

// Prefix starts every annotation of this project.
const Prefix = "dc-apiserver.io/"

// Annotations on a config.
const (
	// ExecutorAnnotation picks who carries out rollouts. Each revision keeps the choice made for it.
	ExecutorAnnotation = Prefix + "executor"
	// HookSidecarsAnnotation names the native sidecars of the template that hook pods get too.
	HookSidecarsAnnotation = Prefix + "hook-sidecars"
	// PauseAtAnnotation lists the gates at which a Rolling rollout waits for approval.
	PauseAtAnnotation = Prefix + "pause-at"
	// PollIntervalAnnotation is how often the registry is asked about the config's automatic image triggers.
	PollIntervalAnnotation = Prefix + "poll-interval"
	// PreflightAnnotation, if "true", stops no pod until the new images are pulled and what the new pods need exists.
	PreflightAnnotation = Prefix + "preflight"
	// PushSecretAnnotation names the Secret with which tagImages hooks write to a registry.
	PushSecretAnnotation = Prefix + "push-secret"
	// ReleaseAnnotation holds the release plan: steps, checks and traffic.
	ReleaseAnnotation = Prefix + "release"
	// CopiesAnnotation, if "configmaps" or "all", gives each revision immutable copies of its ConfigMaps, or of its Secrets too.
	CopiesAnnotation = Prefix + "snapshot"
	// ReloadAnnotation, if "true", starts a rollout when a ConfigMap or Secret of the template changes.
	ReloadAnnotation = Prefix + "reload"
)

// Annotations that the server keeps on a config.
const (
	// ReloadStateAnnotation holds digests of the template's ConfigMaps and Secrets, for ReloadAnnotation.
	ReloadStateAnnotation = Prefix + "reload-state"
	// ChangeAnnotation says who asked for the latest rollout, and whether that is an undo.
	ChangeAnnotation = Prefix + "change"
	// HistoryAnnotation says who asked for each revision, what it may skip, and who has approved or ended it.
	HistoryAnnotation = Prefix + "history"
	// RouteAccessAnnotation lists the routes that the author of the release plan may update.
	RouteAccessAnnotation = Prefix + "route-access"
	// RouteLabel marks an object that the server has made for a Route. An annotation with this key has the Route's whole name.
	RouteLabel = Prefix + "route"
	// NotifyLabel is on a team's Secret that has the address of a receiver of notifications. Its value is the format.
	NotifyLabel = Prefix + "notify"
	// MirrorsAnnotation is on a revision's own Service, and names the user's Service that it is modelled on.
	MirrorsAnnotation = Prefix + "mirrors"
	// PolicyPlanAnnotation is only in a revision's copy of its config. It is the release plan with the steps and checks of ReleasePolicies.
	PolicyPlanAnnotation = Prefix + "policy-plan"
	// AuthorsAnnotation lists who has changed a config that a ReleasePolicy selects.
	AuthorsAnnotation = Prefix + "authors"
	// PlaceholdersAnnotation lists, as CONTAINER=IMAGE, what image triggers have replaced in the user's manifest.
	PlaceholdersAnnotation = Prefix + "placeholders"
	// SuspendedAnnotation lists the tags of the image triggers that an undo has made manual.
	SuspendedAnnotation = Prefix + "suspended-triggers"
)

// RegistryAnnotation is for a namespace, and names the REGISTRY/PATH under which its image streams are repositories.
const RegistryAnnotation = Prefix + "image-registry"

// PrometheusAnnotation is for a namespace, and is the URL at which the queries of its release plans are asked.
const PrometheusAnnotation = Prefix + "prometheus"

// PrometheusScopeAnnotation is for a namespace, and lists the other namespaces whose series its queries may read, or is "*".
const PrometheusScopeAnnotation = Prefix + "prometheus-scope"

// ParsePollInterval reads the value of PollIntervalAnnotation.
func ParsePollInterval(value string) (time.Duration, error) {
	interval, err := time.ParseDuration(value)
	if err != nil || interval < time.Second || interval > 24*time.Hour {
		return 0, errors.New(`must be a duration from 1s to 24h, such as "30s"`)
	}
	return interval, nil
}

// maxHookSidecars bounds the list, because a revision's state holds it.
const maxHookSidecars = 10

// ParseHookSidecars reads the value of HookSidecarsAnnotation.
func ParseHookSidecars(value string) ([]string, error) {
	names := strings.Split(value, ",")
	if len(names) > maxHookSidecars {
		return nil, fmt.Errorf("must list at most %d sidecars", maxHookSidecars)
	}
	for i, name := range names {
		if names[i] = strings.TrimSpace(name); len(utilvalidation.IsDNS1123Label(names[i])) > 0 {
			return nil, fmt.Errorf(`%q is not the name of a container; write a list such as "db-proxy,vault"`, name)
		}
	}
	return names, nil
}

var checks = map[string]func(value string) error{
	ExecutorAnnotation:     func(value string) error { _, err := ParseExecutor(value); return err },
	HookSidecarsAnnotation: func(value string) error { _, err := ParseHookSidecars(value); return err },
	PauseAtAnnotation:      func(value string) error { _, err := ParseGates(value); return err },
	PollIntervalAnnotation: func(value string) error { _, err := ParsePollInterval(value); return err },
	PushSecretAnnotation: func(value string) error {
		if len(utilvalidation.IsDNS1123Subdomain(value)) > 0 {
			return errors.New("must be the name of a Secret in the config's namespace")
		}
		return nil
	},
	PreflightAnnotation: oneOf("true", "false"),
	ReloadAnnotation:    oneOf("true", "false"),
	CopiesAnnotation:    oneOf("configmaps", "all"),
	ReleaseAnnotation:   func(string) error { return nil }, // Package validation checks it against the whole config.
}

func oneOf(first, second string) func(string) error {
	return func(value string) error {
		if value != first && value != second {
			return fmt.Errorf("must be %q or %q", first, second)
		}
		return nil
	}
}

// Unknown reports whether a key looks like one of ours and has no meaning on a config.
func Unknown(key string) bool {
	return strings.HasPrefix(key, Prefix) && checks[key] == nil && !slices.Contains([]string{
		ChangeAnnotation, HistoryAnnotation, AuthorsAnnotation, RouteAccessAnnotation, ReloadStateAnnotation, PlaceholdersAnnotation, SuspendedAnnotation,
	}, key)
}

// Known lists the annotations that users may set on a config.
func Known() []string {
	return slices.Sorted(maps.Keys(checks))
}

// Check says what is wrong with the value of a known annotation. Other keys pass.
func Check(key, value string) error {
	if check, known := checks[key]; known {
		return check(value)
	}
	return nil
}

// Executor is who carries out a rollout.
type Executor string

const (
	// Controller is the server's deployment controller.
	Controller Executor = "controller"
	// Pod is a deployer pod in the config's namespace.
	Pod Executor = "pod"
)

// ParseExecutor reads the value of ExecutorAnnotation.
func ParseExecutor(value string) (Executor, error) {
	if executor := Executor(value); executor == Controller || executor == Pod {
		return executor, nil
	}
	return "", fmt.Errorf("must be %q or %q", Controller, Pod)
}
