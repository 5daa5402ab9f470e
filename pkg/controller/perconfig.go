package controller

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// PerConfig holds a controller's in-memory state for each config. The zero value is ready.
type PerConfig[T any] struct{ values sync.Map }

// Get returns the zero value for a config that has none.
func (p *PerConfig[T]) Get(config types.NamespacedName) T {
	found, _ := p.values.Load(config)
	value, _ := found.(T)
	return value
}

// Set replaces the config's value.
func (p *PerConfig[T]) Set(config types.NamespacedName, value T) { p.values.Store(config, value) }

// Forget removes it.
func (p *PerConfig[T]) Forget(config types.NamespacedName) { p.values.Delete(config) }
