package dashboard

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/pkg/approval"
	"github.com/dc-apiserver/dc-apiserver/pkg/userclient"
)

// request is what the user has confirmed, and the state that it was confirmed for.
type request struct {
	observed
	client userclient.Client
	reason string
	to     int64
}

// actions are what the page can do. Each names the revision or the resource version, so the server refuses one that comes too late.
var actions = map[string]struct {
	rights      []right
	takesReason bool
	// done takes the number of the latest revision.
	done string
	do   func(context.Context, request) error
}{
	"approve": {[]right{{"create", "approve"}}, true, "You have approved revision %d.", decide(approval.Approve)},
	"reject":  {[]right{{"create", "reject"}}, true, "You have rejected revision %d.", decide(approval.Reject)},
	"cancel":  {[]right{{"create", "cancel"}}, true, "You have cancelled revision %d.", onLatest(userclient.Cancel)},
	"retry":   {[]right{{"create", "retry"}}, false, "Revision %d rolls out again.", onLatest(userclient.Retry)},
	"pause":   {[]right{{"patch", ""}}, false, "It is paused at revision %d.", setPaused(true)},
	"resume":  {[]right{{"patch", ""}}, false, "It is resumed at revision %d.", setPaused(false)},
	"undo": {[]right{{"create", "rollback"}, {"update", ""}}, true, "Revision %d is being undone.", func(ctx context.Context, r request) error {
		_, _, err := r.client.Undo(ctx, r.config, userclient.Undo{To: r.to, Reason: r.reason}, nil)
		return err
	}},
}

func (o observed) decision(reason string) *appsv1.DeploymentApproval {
	return &appsv1.DeploymentApproval{Name: o.config.Name, Revision: o.config.Status.LatestVersion, Step: o.step(), Reason: reason}
}

func decide(decision userclient.Decision) func(context.Context, request) error {
	return func(ctx context.Context, r request) error {
		_, err := r.client.Decide(ctx, decision, r.config.Namespace, r.decision(r.reason), nil)
		return err
	}
}

func onLatest(call userclient.Subresource) func(context.Context, request) error {
	return func(ctx context.Context, r request) error {
		_, err := r.client.OnLatest(ctx, call, r.config.Namespace, &appsv1.DeploymentRequest{Name: r.config.Name, Revision: r.config.Status.LatestVersion, Reason: r.reason}, nil)
		return err
	}
}

func setPaused(paused bool) func(context.Context, request) error {
	return func(ctx context.Context, r request) error {
		_, err := r.client.SetPaused(ctx, r.config, paused, r.config.ResourceVersion, nil)
		return err
	}
}

var errOutOfDate = errors.New("the release has moved on since you saw it, so nothing was done; close this, and look again")

// act answers in plain text, which the page shows as it is.
func (d *Dashboard) act(w http.ResponseWriter, r *http.Request, key types.NamespacedName) {
	action, known := actions[r.PostFormValue("action")]
	if !known {
		http.Error(w, "there is no such action", http.StatusBadRequest)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	asked := request{client: d.Client, reason: strings.TrimSpace(r.PostFormValue("reason"))}
	asked.to, _ = strconv.ParseInt(r.PostFormValue("to"), 10, 64)
	err := retry.RetryOnConflict(userclient.Conflicts, func() (err error) {
		if asked.observed, err = d.observe(ctx, key); err != nil {
			return err
		}
		if asked.fingerprint() != r.PostFormValue("seen") {
			return errOutOfDate
		}
		return action.do(ctx, asked)
	})
	switch {
	case errors.Is(err, errOutOfDate):
		http.Error(w, err.Error(), http.StatusConflict)
	case apierrors.IsForbidden(err):
		http.Error(w, err.Error(), http.StatusForbidden)
	case err != nil:
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
	default:
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintf(w, action.done, asked.config.Status.LatestVersion)
	}
}
