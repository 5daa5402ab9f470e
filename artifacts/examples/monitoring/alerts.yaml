apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: dc-apiserver
  namespace: dc-system
spec:
  groups:
    - name: dc-apiserver
      rules:
        - alert: DeploymentConfigAPIDown
          expr: max(aggregator_unavailable_apiservice{name="v1.apps.openshift.io"}) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: DeploymentConfigs are not served, and no namespace can finish deleting.
        - alert: DeploymentConfigControllersDown
          expr: absent(dc_apiserver_leader == 1)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No server runs the controllers, so nothing rolls out or scales.
        - alert: DeploymentConfigLacksPods
          expr: dc_apiserver_config_available_replicas < dc_apiserver_config_desired_replicas
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.name }} has fewer available pods than it asks for; kubectl dc list gives the cause."
        - alert: RolloutFailed
          expr: openshift_apps_deploymentconfigs_last_failed_rollout_time > 0
          labels: {severity: warning}
          annotations:
            summary: "Revision {{ $labels.latest_version }} of {{ $labels.namespace }}/{{ $labels.name }} failed."
        - alert: RolloutAwaitsApproval
          expr: dc_apiserver_config_awaiting_approval == 1
          for: 30m
          labels: {severity: info}
          annotations:
            summary: "Revision {{ $labels.latest_version }} of {{ $labels.namespace }}/{{ $labels.name }} waits for approval; kubectl dc diff shows the change."
        - alert: RolloutTakesLong
          expr: openshift_apps_deploymentconfigs_active_rollouts_duration_seconds > 3600 unless on (namespace, name) dc_apiserver_config_awaiting_approval
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.namespace }}/{{ $labels.name }} has been rolling out, or paused, for over an hour."
        - alert: ImageTriggersFail
          expr: sum by (result) (rate(dc_apiserver_registry_results_total{result!~"Success|TagNotFound"}[15m])) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: "Requests to registries keep ending in {{ $labels.result }}."
        - alert: NotificationsDropped
          expr: sum by (format) (increase(dc_apiserver_notification_results_total{result="dropped"}[15m])) > 0
          labels: {severity: warning}
          annotations:
            summary: "Notifications in the format {{ $labels.format }} were given up; the event NotificationDropped names their receiver."
