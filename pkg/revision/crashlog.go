package revision

import (
	"slices"
	"strings"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/serverkey"
)

const (
	// crashLogAnnotation is encrypted, since reading a revision needs no right to logs.
	crashLogAnnotation = extension.Prefix + "sealed-crash-log"
	// plainCrashLogAnnotation is where release 0.2 kept it. SealPlainCrashLog moves it.
	plainCrashLogAnnotation = extension.Prefix + "crash-log"
	// maxCrashLogBytes keeps the encrypted log within the room for annotations that the encoded config and the state leave.
	maxCrashLogBytes = 3 << 10
)

// crashLogSubject keeps a tenant from having another revision's log opened by copying its annotation.
func (r *Revision) crashLogSubject() string { return "crash log " + r.Namespace + "/" + r.Name }

// HasCrashLog reports whether one is kept.
func (r *Revision) HasCrashLog() bool {
	return r.Annotations[crashLogAnnotation] != "" || r.HasPlainCrashLog()
}

// HasPlainCrashLog reports whether one is kept unencrypted.
func (r *Revision) HasPlainCrashLog() bool { return r.Annotations[plainCrashLogAnnotation] != "" }

// CrashLog returns a heading and the last lines of a container that crashed in the failed rollout, or nil if none are kept.
func (r *Revision) CrashLog(key serverkey.Key) (lines []string) {
	text := r.Annotations[plainCrashLogAnnotation]
	if sealed := r.Annotations[crashLogAnnotation]; sealed != "" {
		var err error
		if text, err = key.Open(r.crashLogSubject(), sealed); err != nil {
			return []string{"--> (the last lines of a crashed container were kept in another namespace or installation, and cannot be decrypted here)"}
		}
	}
	for line := range strings.Lines(text) {
		lines = append(lines, OneLine(line))
	}
	return lines
}

// SetCrashLog keeps the heading, and as much of the end of the output as fits.
func (r *Revision) SetCrashLog(key serverkey.Key, heading, output string) {
	heading = OneLine(heading) + "\n"
	kept := ""
	for _, line := range slices.Backward(slices.Collect(strings.Lines(output))) {
		line = OneLine(line) + "\n"
		if len(heading)+len(line)+len(kept) > maxCrashLogBytes {
			break
		}
		kept = line + kept
	}
	r.ForgetCrashLog()
	r.annotate(crashLogAnnotation, key.Seal(r.crashLogSubject(), heading+kept))
}

// SealPlainCrashLog encrypts the log of a revision that HasPlainCrashLog.
func (r *Revision) SealPlainCrashLog(key serverkey.Key) {
	heading, output, _ := strings.Cut(r.Annotations[plainCrashLogAnnotation], "\n")
	r.SetCrashLog(key, heading, output)
}

// ForgetCrashLog removes the log of an earlier attempt.
func (r *Revision) ForgetCrashLog() {
	delete(r.Annotations, crashLogAnnotation)
	delete(r.Annotations, plainCrashLogAnnotation)
}
