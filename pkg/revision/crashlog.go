package revision

import (
	"slices"
	"strings"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
)

const (
	crashLogAnnotation = extension.Prefix + "crash-log"
	// maxCrashLogBytes is what the encoded config and the state leave of the room for annotations.
	maxCrashLogBytes = 3 << 10
)

// CrashLog returns a heading and the last lines of a container that crashed in the failed rollout, or nil if none are kept.
func (r *Revision) CrashLog() []string {
	var lines []string
	for line := range strings.Lines(r.Annotations[crashLogAnnotation]) {
		lines = append(lines, OneLine(line))
	}
	return lines
}

// SetCrashLog keeps the heading, and as much of the end of the output as fits.
func (r *Revision) SetCrashLog(heading, output string) {
	heading = OneLine(heading) + "\n"
	kept := ""
	for _, line := range slices.Backward(slices.Collect(strings.Lines(output))) {
		line = OneLine(line) + "\n"
		if len(heading)+len(line)+len(kept) > maxCrashLogBytes {
			break
		}
		kept = line + kept
	}
	r.annotate(crashLogAnnotation, heading+kept)
}

// ForgetCrashLog makes room for that of a new try.
func (r *Revision) ForgetCrashLog() { delete(r.Annotations, crashLogAnnotation) }
