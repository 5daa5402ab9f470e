// Package notify tells people and programs of rollouts: which events there are, who gets them, and in which format.
// docs/notifications.md describes it.
package notify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	policyv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/policy/v1"
)

// Event is one thing that has happened to a rollout.
type Event struct {
	// ID is the same whichever server derives the event, and however often it is sent.
	ID   string                `json:"id"`
	Type policyv1.RolloutEvent `json:"type"`
	Time time.Time             `json:"time"`
	Data Data                  `json:"data"`
}

// Data is the data of a CloudEvent. Programs read it, so its fields stay.
type Data struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Revision  int64  `json:"revision"`
	Step      int    `json:"step,omitempty"`
	// Gate is the entry of the annotation pause-at at which it waits.
	Gate      string   `json:"gate,omitempty"`
	Images    []string `json:"images"`
	Author    string   `json:"author"`
	Cause     string   `json:"cause"`
	Approvers []string `json:"approvers"`
	// By is who has approved, overridden, rejected or cancelled it.
	By string `json:"by,omitempty"`
	// Reason is what that user gave, or else why the rollout waits or has failed.
	Reason string `json:"reason"`
}

// eventTest is the type of a trial message. Every receiver gets it.
const eventTest policyv1.RolloutEvent = "test"

// Trial is the event of `kubectl dc notify test`.
func Trial(namespace, name, user string) Event {
	return Event{ID: uuid.NewString(), Type: eventTest, Time: time.Now(), Data: Data{Namespace: namespace, Name: name, Images: []string{}, Approvers: []string{}, By: user}}
}

// wording has, for each type, what a person reads of it.
var wording = map[policyv1.RolloutEvent]struct {
	happened string
	// command acts on it. Its arguments are the config's name and the revision.
	command string
	// inChat says that chat gets it by default: it needs a person, or is the outcome.
	inChat bool
}{
	policyv1.EventStarted:          {"has started", "status %s --revision=%d", false},
	policyv1.EventStep:             {"has come to a step", "status %s --revision=%d", false},
	policyv1.EventAwaitingApproval: {"waits for approval", "approve %s --revision=%d", true},
	policyv1.EventApproved:         {"was approved", "status %s --revision=%d", false},
	policyv1.EventFrozen:           {"waits for the end of a freeze", "status %s --revision=%d", true},
	policyv1.EventOverridden:       {"was taken past its ReleasePolicies", "history %s --revision=%d", true},
	policyv1.EventHeld:             {"is held", "status %s --revision=%d", true},
	policyv1.EventCompleted:        {"is rolled out", "history %s --revision=%d", true},
	policyv1.EventFailed:           {"has failed", "logs %s --revision=%d", true},
	policyv1.EventCancelled:        {"was cancelled", "history %s --revision=%d", true},
}

func (e Event) headline() string {
	if e.Type == eventTest {
		return "A trial message from dc-apiserver, for the namespace " + e.Data.Namespace
	}
	return fmt.Sprintf("%s/%s: revision %d %s", e.Data.Namespace, e.Data.Name, e.Data.Revision, wording[e.Type].happened)
}

// command names the step of an approval, so that an old message cannot approve a later one.
func (e Event) command() string {
	if e.Type == eventTest {
		return "kubectl dc list -n " + e.Data.Namespace
	}
	if e.Data.Gate != "" {
		return fmt.Sprintf("kubectl dc resume %s -n %s", e.Data.Name, e.Data.Namespace)
	}
	command := "kubectl dc " + fmt.Sprintf(wording[e.Type].command, e.Data.Name, e.Data.Revision)
	if e.Type == policyv1.EventAwaitingApproval && e.Data.Step > 0 {
		command += fmt.Sprint(" --step=", e.Data.Step)
	}
	return command + " -n " + e.Data.Namespace
}

// fact is a line of a chat message. Its value is a tenant's text.
type fact struct{ label, value string }

func (e Event) facts() []fact {
	d := e.Data
	return slices.DeleteFunc([]fact{
		{"By", d.By}, {"Reason", d.Reason}, {"Images", strings.Join(d.Images, ", ")}, {"Author", d.Author}, {"Cause", d.Cause}, {"Approvers", strings.Join(d.Approvers, ", ")},
	}, func(f fact) bool { return f.value == "" })
}
