package history

import (
	"cmp"
	"slices"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/references"
	"github.com/dc-apiserver/dc-apiserver/pkg/revision"
	"github.com/dc-apiserver/dc-apiserver/pkg/trigger"
)

// version is a revision with the config that it was made from.
type version struct {
	config *appsv1.DeploymentConfig
	*revision.Revision
}

func versionOf(r *revision.Revision) (_ version, readable bool) {
	if r == nil {
		return version{}, false
	}
	config, err := r.SharedConfig()
	return version{config, r}, err == nil
}

// sameAs reports whether a revision has an earlier one's template and configuration. It compares each ConfigMap and Secret
// by the name of the earlier one's copy, or else by the reload digests. Without either, a change cannot be seen.
func (v version) sameAs(earlier version) bool {
	if !revision.SameTemplate(v.config, earlier.config) {
		return false
	}
	copies, before := v.Copies(), earlier.Copies()
	for source, name := range before {
		if copies[source] != name {
			return false
		}
	}
	return !slices.ContainsFunc(trigger.ChangedSince(v.config, earlier.config), func(source references.Object) bool { return before[source] == "" })
}

// knownGood returns the revision to which a new one is a way back, or nil. Of several with its template and configuration, the newest decides.
func (h History) knownGood(made version, older revision.List) *revision.Revision {
	same := older.NewestWhere(func(r *revision.Revision) bool {
		entry := h.Get(r.Number)
		if entry == nil || !entry.Completed {
			return false
		}
		earlier, readable := versionOf(r)
		return readable && made.sameAs(earlier) && entry.Digest == r.ConfigDigest()
	})
	if same == nil || h.IsWithdrawn(same.Number, older) {
		return nil
	}
	if h.newestWhere(func(e *Entry) bool { return e.Completed && e.Revision < made.Number }).Revision != same.Number {
		return same
	}
	// The serving revision's own template may pull another image by the same tag. So it is a way back only from another template.
	if replaced, readable := versionOf(older.Newest()); replaced.Revision != same && (!readable || !made.sameAs(replaced)) {
		return same
	}
	return nil
}

// passesOver reports whether going back leaves the revision of this number, or skips it.
func (e *Entry) passesOver(number int64) bool {
	return e.BackTo > 0 && e.BackTo < number && number < e.Revision
}

// IsWithdrawn reports whether a way back has left a completed revision or passed over it, or is doing so.
// One that fails withdraws nothing, since the revision that it was to leave serves again.
func (h History) IsWithdrawn(number int64, revisions revision.List) bool {
	entry := h.Get(number)
	if entry == nil || !entry.Completed {
		return false
	}
	return entry.Withdrawn || slices.ContainsFunc(revisions, func(r *revision.Revision) bool {
		leaving := h.Get(r.Number)
		return r.Phase().Active() && !r.Cancelled() && leaving != nil && leaving.WayBack && leaving.passesOver(number)
	})
}

// UndoTarget returns where an undo goes that names no revision, or nil: to the newest completed revision before the latest
// that is not withdrawn, or else to the newest completed one before the latest.
func (h History) UndoTarget(revisions revision.List, latest int64) *revision.Revision {
	completed := func(r *revision.Revision) bool {
		entry := h.Get(r.Number)
		return r.Number < latest && entry != nil && entry.Completed
	}
	return cmp.Or(
		revisions.NewestWhere(func(r *revision.Revision) bool { return completed(r) && !h.IsWithdrawn(r.Number, revisions) }),
		revisions.NewestWhere(completed),
	)
}
