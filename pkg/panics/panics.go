// Package panics keeps a panic in one piece of work from ending the process, which serves all namespaces.
package panics

import (
	"context"
	"errors"
	"runtime/debug"

	"k8s.io/klog/v2"
)

// ErrPanicked is returned for a panic. Tenants may see it, so the details go only to the log.
var ErrPanicked = errors.New("the server had an internal error, which its log describes")

// Catch runs work, and returns ErrPanicked if that panics. Each goroutine that handles a tenant's input needs it.
func Catch(ctx context.Context, work func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			klog.FromContext(ctx).Error(nil, "Recovered from a panic", "panic", cause, "stack", string(debug.Stack()))
			err = ErrPanicked
		}
	}()
	work()
	return nil
}
