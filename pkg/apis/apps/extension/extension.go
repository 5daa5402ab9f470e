// Package extension reads the annotations under dc-apiserver.io/ by which a config asks for what
// OpenShift lacks. They are annotations because oc rewrites whole objects and would drop a new field.
package extension

import (
	"fmt"
	"maps"
	"slices"
)

// Prefix starts every annotation of this project.
const Prefix = "dc-apiserver.io/"

// Annotations on a config.
const (
	// ExecutorAnnotation picks who carries out rollouts. Each revision keeps the choice made for it.
	ExecutorAnnotation = Prefix + "executor"
	// PauseAtAnnotation lists the gates at which a Rolling rollout waits for approval.
	PauseAtAnnotation = Prefix + "pause-at"
)

var checks = map[string]func(value string) error{
	ExecutorAnnotation: func(value string) error { _, err := ParseExecutor(value); return err },
	PauseAtAnnotation:  func(value string) error { _, err := ParseGates(value); return err },
}

// Known lists the annotations that a config may carry.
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

// Executor is the party that carries out a rollout's steps.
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
