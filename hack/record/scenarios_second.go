package main

import (
	"github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/extension"
	appsv1 "github.com/dc-apiserver/dc-apiserver/pkg/apis/apps/v1"
	"github.com/dc-apiserver/dc-apiserver/test/fixture"
	"github.com/dc-apiserver/dc-apiserver/test/stored"
)

// secondScenarios cover what 0.2.0 added.
var secondScenarios = []scenario{
	// Rollouts whose state has format 2.
	{"scaled-to-zero", afterRollout(
		edit(v2, running("pre"), passing("post")), reaches(2, "pre"), edit(fixture.Replicas(0)), stateHas(2, `"scaledToZero":true`))},
	{"gate-unavailable", afterRollout(
		edit(v2, passing("pre"), fixture.Annotated(extension.PauseAtAnnotation, "1")), says("gate at 1"),
		failReadiness(2), stateHas(2, `"unavailableSince"`))},

	// Rollouts whose state has format 3.
	{"step", afterRollout(
		edit(v2, passing("pre"), passing("post"), fixture.Release("steps: [{pods: 1, for: 3h}]")), stateHas(2, `"reachedAt"`))},
	{"approval", afterRollout(
		edit(v2, passing("pre"), passing("post"), fixture.Release("steps: [{pods: 1, approve: true}, {pods: 100%, approve: true}]")),
		awaitsApproval(2, 1), plugin("approve"), awaitsApproval(2, 2))},
	{"check", afterRollout(
		edit(v2, passing("pre"), fixture.Release("{steps: [{pods: 1}], checks: [{name: smoke, run: {command: [sleep]}}]}")), podRuns("-2-check-1-smoke"))},
	{"held", afterRollout(
		edit(unready, passing("pre"), fixture.Timeout(5), fixture.Release("onFailure: hold")), reaches(2, "shift"), stateHas(2, `"held"`))},
	{"preflight", afterRollout(
		edit(v2, fixture.Recreate, passing("pre"), passing("mid"), fixture.Annotated(extension.PreflightAnnotation, "true"), fixture.EnvFrom("preflight")),
		says("the ConfigMap preflight does not exist"), stateHas(2, `"pulled":1`))},
	{"traffic-old", append([]step{createService}, afterRollout(
		edit(v2, passing("pre"), passing("post"), blueGreen("traffic-old")), awaitsApproval(2, 1))...)},
	{"traffic-new", append([]step{createService}, afterRollout(
		edit(v2, passing("pre"), passing("post"), blueGreen("traffic-new")), awaitsApproval(2, 1), plugin("approve"), awaitsApproval(2, 2))...)},

	// Rollouts that have ended.
	{"crashed", afterRollout(
		serveLogs, edit(unready, fixture.Timeout(5)), says("has failed progressing"), annotationHas(2, stored.PlainCrashLogAnnotation, stored.CrashOutput),
		edit(fixture.Timeout(600)))},
	{"undone-now", afterRollout(edit(v2), rolledOut(2), plugin("undo", "--now"), rolledOut(3))},
	{"copies", []step{
		setSources("1", "a"), create(reloads, fixture.Annotated(extension.CopiesAnnotation, "all")), rolledOut(1), sourcesRecorded,
		setSources("2", "a"), rolledOut(2),
	}},
	{"reload-missed", []step{setSources("1", "a"), create(reloads), rolledOut(1), sourcesRecorded}},

	// A config with an image stream and a Template beside it.
	{"stream", []step{
		pushImage, importImage, tagLive(fixture.ImageV1), createTemplate,
		create(fixture.Follows(appsv1.KindImageStreamTag, "stream:live", true)), rolledOut(1),
	}},
}

// blueGreen waits for approval twice: before the Service switches to the new pods, and after.
func blueGreen(service string) fixture.Edit {
	return fixture.Release("{service: " + service + ", drain: 1s, steps: [{pods: 100%, traffic: 0%, approve: true}, {traffic: 100%, approve: true}]}")
}

const templateManifest = `
apiVersion: template.openshift.io/v1
kind: Template
metadata:
  name: NAME
  annotations: {description: "Grüße <&>"}
message: The shop is ready.
labels: {team: shop}
parameters:
  - {name: PASSWORD, generate: expression, from: "[a-z]{12}", required: true}
  - {name: MODE, displayName: Mode, description: What the shop does, value: open}
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: shop}, data: {mode: "${MODE}", password: "${PASSWORD}"}}
`
