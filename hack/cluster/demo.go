package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
)

// scene is a step of the demo: what it shows, and the arguments of its kubectl commands.
type scene struct {
	title    string
	commands [][]string
}

func demo(ctx context.Context, s *shell) error {
	setImage := func(name, tag string) []string {
		return []string{"patch", "dc/" + name, "-p", fmt.Sprintf(`{"spec":{"template":{"spec":{"containers":[{"name":"%s","image":"example.com/%[1]s:%s"}]}}}}`, name, tag)}
	}
	await := func(object, condition string) []string {
		return []string{"wait", object, "--for=" + condition, "--timeout=2m"}
	}
	waitsFor := func(reason string) []string {
		return await("dc/web", `jsonpath={.status.conditions[?(@.type=="Reconciling")].reason}=`+reason)
	}
	rolledOut, show := await("dc/web", "condition=Reconciling=false"), []string{"get", "dc,rc"}

	for _, scene := range []scene{
		{"Apply a DeploymentConfig", [][]string{{"apply", "-f", "artifacts/examples/web.yaml"}, rolledOut, show}},
		{"Roll out v2", [][]string{setImage("web", "v2"), await("dc/web", "jsonpath={.status.latestVersion}=2"), rolledOut, show}},
		{"Roll out a broken v3. It makes no progress for timeoutSeconds, and v2 comes back", [][]string{
			setImage("web", "v3-broken"), await("dc/web", "condition=Stalled"),
			await("rc/web-3", "jsonpath={.status.replicas}=0"), await("rc/web-2", "jsonpath={.status.availableReplicas}=4"), show,
			{"get", "dc/web", "-o", `jsonpath={.status.conditions[?(@.type=="Progressing")].message}{"\n"}`},
		}},
		{"Apply a config with a release plan", [][]string{{"apply", "-f", "artifacts/examples/release.yaml"}, await("dc/store", "condition=Reconciling=false")}},
		{"Roll out a version that is ready but answers wrongly. A check stops it at one pod", [][]string{
			setImage("store", "v2-wrong"), await("dc/store", "condition=Stalled"), await("rc/store-1", "jsonpath={.status.availableReplicas}=4"), {"dc", "history", "store"},
		}},
		{"A platform team requires two approvals, and declares a freeze. A change is accepted, and its rollout waits", [][]string{
			{"apply", "-f", "hack/cluster/demo-policy.yaml"}, await("releasepolicy/production", "condition=Ready"),
			setImage("web", "v4"), waitsFor(appsv1.ReasonFrozen), {"dc", "list"},
		}},
		{"The freeze is lifted. Two people other than the author approve", [][]string{
			{"patch", "releasepolicy/production", "--type=merge", "-p", `{"spec":{"freezes":null}}`}, waitsFor(appsv1.ReasonAwaitingApproval),
			{"create", "rolebinding", "approvers", "--clusterrole=dc-apiserver-approve", "--user=first-approver", "--user=second-approver"}, {"dc", "list", "--awaiting-approval"},
			{"dc", "approve", "web", "--as=first-approver"}, {"dc", "approve", "web", "--as=second-approver"}, rolledOut, {"dc", "history", "web"},
		}},
	} {
		fmt.Printf("\n# %s\n", scene.title)
		for _, args := range scene.commands {
			fmt.Println("\n$ kubectl", quoted(args))
			if err := s.run(ctx, s.kubectl, args...); err != nil {
				return err
			}
		}
	}
	fmt.Println("\nDone. The pods were simulated; `make dev` keeps this cluster up for you to try.")
	return nil
}

func quoted(args []string) string {
	words := slices.Clone(args)
	for i, word := range words {
		if strings.ContainsAny(word, `{"`) {
			words[i] = "'" + word + "'"
		}
	}
	return strings.Join(words, " ")
}
