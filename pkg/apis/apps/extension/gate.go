package extension

import (
	"fmt"
	"strconv"
	"strings"
)

// MaxGates bounds the list, because a revision records the gates that it has passed.
const MaxGates = 20

// Gate is a number of new pods, or a percentage of the replicas, at which a rollout waits.
type Gate struct {
	Amount  int
	Percent bool
}

// ParseGates reads the value of PauseAtAnnotation, such as "1,50%".
func ParseGates(value string) ([]Gate, error) {
	var gates []Gate
	for entry := range strings.SplitSeq(value, ",") {
		number, percent := strings.CutSuffix(strings.TrimSpace(entry), "%")
		amount, err := strconv.ParseUint(number, 10, 31)
		if err != nil || amount == 0 || percent && amount > 100 {
			return nil, fmt.Errorf(`%q is neither a count from 1 up nor a percentage from 1%% to 100%%; write a list such as "1,50%%"`, entry)
		}
		gates = append(gates, Gate{Amount: int(amount), Percent: percent})
	}
	if len(gates) > MaxGates {
		return nil, fmt.Errorf("must list at most %d gates", MaxGates)
	}
	return gates, nil
}

// Pods is the gate as a number of pods. A percentage rounds up, and no gate lies beyond the replicas.
func (g Gate) Pods(replicas int) int {
	if g.Percent {
		return (g.Amount*replicas + 99) / 100
	}
	return min(g.Amount, replicas)
}

func (g Gate) String() string {
	if g.Percent {
		return strconv.Itoa(g.Amount) + "%"
	}
	return strconv.Itoa(g.Amount)
}
