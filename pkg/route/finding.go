package route

import (
	"fmt"
	"slices"
)

// Reason says what kind of finding it is. Those from MissingBackend on are also reasons of the condition Admitted.
type Reason string

// The Route is served in spite of these.
const (
	// Ignored is a harmless setting that is left out.
	Ignored Reason = "Ignored"
	// Caution is something for the user to check.
	Caution Reason = "Caution"
	// OtherCertificate means that clients may get another certificate than before.
	OtherCertificate Reason = "OtherCertificate"
)

// With these, the Route is served as far as it can be.
const (
	MissingBackend   Reason = "BackendNotFound"
	UnsupportedSplit Reason = "UnsupportedSplit"
)

// With these, the Route is not served.
const (
	NoHost                Reason = "NoHost"
	UnsupportedRewrite    Reason = "UnsupportedRewrite"
	UnsupportedTLS        Reason = "UnsupportedTLS"
	UnsupportedProtection Reason = "UnsupportedProtection"
	// UnsupportedAllowList is the protection without which a private application would be public.
	UnsupportedAllowList Reason = "UnsupportedAllowList"
)

// Blocks reports whether the Route must not be served.
func (r Reason) Blocks() bool {
	return slices.Contains([]Reason{NoHost, UnsupportedRewrite, UnsupportedTLS, UnsupportedProtection, UnsupportedAllowList}, r)
}

// Harmless reports whether the Route's requests still go where its spec says.
func (r Reason) Harmless() bool { return r == Ignored || r == Caution || r == OtherCertificate }

// Setting names one of the Settings.
type Setting string

// The values are their names in the chart.
const (
	DomainSetting  Setting = "routes.domain"
	GatewaySetting Setting = "routes.gateway"
)

// Finding is a part of a Route that the conversion cannot carry over.
type Finding struct {
	Reason         Reason
	Field, Message string
	// Remedy is the setting that would help, if there is one.
	Remedy Setting
}

// String is for the users of a server.
func (f Finding) String() string {
	if f.Remedy == "" {
		return f.Field + ": " + f.Message
	}
	return fmt.Sprintf("%s: %s; that needs dc-apiserver's chart value %s", f.Field, f.Message, f.Remedy)
}

func (c *converter) note(reason Reason, field, format string, args ...any) {
	c.noteRemedy("", reason, field, format, args...)
}

func (c *converter) noteRemedy(remedy Setting, reason Reason, field, format string, args ...any) {
	c.Findings = append(c.Findings, Finding{Reason: reason, Field: field, Message: fmt.Sprintf(format, args...), Remedy: remedy})
}
