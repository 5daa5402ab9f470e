package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	"github.com/dc-apiserver/dc-apiserver/pkg/notify"
)

func (p *plugin) notify() *cobra.Command {
	command := &cobra.Command{Use: "notify", Short: "Work with the receivers of notifications", Args: cobra.NoArgs}
	command.AddCommand(&cobra.Command{
		Use:   "test [SECRET...]",
		Short: "Have the server send a trial message, and print the answer",
		Long: "Sends a message to each receiver of the namespace: its labelled Secrets, and those of its ReleasePolicies.\n" +
			"It leaves out a receiver whose Secret you may not read, and exits with 1 if any other fails.",
		Example: "  kubectl dc notify test\n  kubectl dc notify test releases-channel -n shop",
		RunE:    p.online(p.tryReceivers),
	})
	return command
}

func (p *plugin) tryReceivers(ctx context.Context, secrets []string) error {
	request := p.apps.AppsV1().RESTClient().Post().Namespace(p.namespace).Resource("deploymentconfigs").Name("trial").SubResource("notify")
	for i, arg := range secrets {
		var err error
		if secrets[i], err = nameOf(arg, []string{"secret", "secrets"}); err != nil {
			return err
		}
		request.Param("secret", secrets[i])
	}
	answer := request.Do(ctx)
	body, _ := answer.Raw()
	var results []notify.TrialResult
	if err := cmp.Or(answer.Error(), json.Unmarshal(body, &results)); err != nil {
		return err
	}
	var errs []error
	for _, name := range secrets {
		if !slices.ContainsFunc(results, func(r notify.TrialResult) bool { return r.Secret == name }) {
			errs = append(errs, fmt.Errorf("%s is neither among the first %d Secrets of %s with the label %s, nor named by a ReleasePolicy of that namespace", name, notify.MaxTeamSecrets, p.namespace, extension.NotifyLabel))
		}
	}
	if len(results) == 0 {
		return cmp.Or(errors.Join(errs...), fmt.Errorf("the namespace %s has no receiver; label a Secret that has a url with %s=slack, teams or cloudevents", p.namespace, extension.NotifyLabel))
	}
	table := newColumns(p.Out)
	table.row("SECRET", "OF", "FORMAT", "RESULT", "ANSWER")
	for _, r := range results {
		owner, outcome := "the namespace", "delivered"
		if r.OfPolicy {
			owner = "a ReleasePolicy"
		}
		switch {
		case r.Skipped:
			outcome, r.Answer = "not sent", "you may not read the Secret"
		case r.Error != "":
			outcome, errs = "failed", append(errs, fmt.Errorf("%s: %s", r.Receiver, r.Error))
		}
		table.row(r.Secret, owner, string(r.Format), outcome, r.Answer)
	}
	if !slices.ContainsFunc(results, func(r notify.TrialResult) bool { return !r.Skipped }) {
		errs = append(errs, errors.New("nothing was sent"))
	}
	return errors.Join(append(errs, table.Flush())...)
}
