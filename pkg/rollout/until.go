package rollout

import (
	"fmt"
	"math"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
)

// Until is the point at which a deployer stops early. The zero value means the end.
type Until struct {
	text string
	// stop is the first part that is not entered.
	stop  part
	share *extension.Gate
}

// ParseUntil reads start, pre, mid or a percentage of the pods.
func ParseUntil(text string) (Until, error) {
	switch text {
	case "":
		return Until{}, nil
	case "start":
		return Until{text: text, stop: beforeShift}, nil
	case "pre", "0%":
		return Until{text: text, stop: betweenVersions}, nil
	case "mid":
		return Until{text: text, stop: shifting}, nil
	}
	gates, err := extension.ParseGates(text)
	if err != nil || len(gates) != 1 || !gates[0].Percent {
		return Until{}, fmt.Errorf("must be start, pre, mid or a percentage from 0%% to 100%%, not %q", text)
	}
	return Until{text: text, stop: afterShift, share: &gates[0]}, nil
}

func (u Until) String() string { return u.text }

func (u Until) stopsBefore(at part) bool { return u.text != "" && at >= u.stop }

// untilPods is the number of new pods at which the deployer stops, or math.MaxInt.
func untilPods(o *observed, at part) int {
	if o.deployer == nil || o.deployer.Until.share == nil || at != shifting {
		return math.MaxInt
	}
	return o.deployer.Until.share.Pods(o.replicas)
}
