package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/status"
)

const (
	widestBar = 32
	// narrow is the width below which the phase gives way to the bar.
	narrow = 56
)

var hookMarks = map[status.HookPhase]span{
	status.HookWaiting: {faint, "·"}, status.HookRunning: {yellow, "▸"}, status.HookDone: {green, "✓"}, status.HookFailed: {red, "✗"}, status.HookIgnored: {faint, "✗"},
}

// picture lays out the live view: a bar for each revision that matters, the hooks, the steps, and what the rollout waits for.
func picture(m moment, waitsFor string, width int) [][]span {
	lines := [][]span{{{bold, m.headline()}}}
	if m.target != nil {
		lines[0] = append(lines[0], span{faint, "  " + status.TimeTaken(m.target)})
	}
	serving := m.revisions.Serving()
	for _, r := range slices.Backward(m.revisions) {
		if r == m.target || r == serving || !r.Idle() {
			line := barLine(r, max(int(m.config.Spec.Replicas), 1), len(fmt.Sprint(m.revisions.Newest().Number)), width)
			if percent, steered := status.TrafficOf(m.revisions, r); steered {
				line = append(line, span{bold, fmt.Sprintf("  %3d%% of the traffic", percent)})
			}
			lines = append(lines, append(line, span{faint, "  " + status.Images(r.Spec.Template)}))
		}
	}
	if m.target != nil {
		line := []span{{normal, "  hooks"}}
		for _, hook := range status.Hooks(m.target) {
			mark := hookMarks[hook.Phase]
			line = append(line, span{mark.color, "  " + mark.text + " " + hook.Name})
		}
		if len(line) > 1 {
			lines = append(lines, line)
		}
	}
	lines = append(lines, stepLines(m, m.timeLeft())...)
	if waitsFor != "" {
		for _, text := range wrap("waiting: "+waitsFor, width-2) {
			lines = append(lines, []span{{yellow, "  " + text}})
		}
	}
	return lines
}

func barLine(r *revision.Revision, replicas, digits, width int) []span {
	line := []span{{normal, fmt.Sprintf("  #%-*d ", digits, r.Number)}}
	if width >= narrow {
		tint := map[revision.Phase]color{revision.Complete: green, revision.Failed: red}[r.Phase()]
		line = append(line, span{tint, fmt.Sprintf(" %-9s", r.Phase())})
	}
	cells := min(max(width/3, 4), widestBar)
	// A pod always shows, however many there are.
	share := func(pods int) int { return min((max(pods, 0)*cells+replicas-1)/replicas, cells) }
	pods, state := r.Status.AvailableReplicas, "available"
	if r.Gated() {
		pods, state = r.Status.Replicas, "gated    "
	}
	available := share(int(pods))
	asked := max(share(r.Size()), available)
	return append(line,
		span{green, strings.Repeat("█", available)}, span{yellow, strings.Repeat("▒", asked-available)}, span{faint, strings.Repeat("·", cells-asked)},
		span{normal, fmt.Sprintf(" %*d/%-*d %s", len(fmt.Sprint(replicas)), pods, len(fmt.Sprint(replicas)), r.Size(), state)})
}

func wrap(text string, width int) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
			continue
		}
		for piece := range slices.Chunk([]rune(word), max(width, 1)) {
			lines = append(lines, string(piece))
		}
	}
	return lines
}
