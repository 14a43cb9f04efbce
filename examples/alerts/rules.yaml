# Prometheus alert rules for `trimtab controller`. With the Prometheus Operator, `groups` goes under
# the `spec` of a PrometheusRule. They expect the scrape job to be called `trimtab`.
groups:
  - name: trimtab
    rules:
      - alert: TrimtabHasNoLeader
        expr: max by (job, namespace) (trimtab_leader) == 0 or absent(trimtab_leader{job="trimtab"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica is reconciling.
          description: Check that the Pods run, and that they may update their Lease.

      - alert: TrimtabDeletionsStopped
        expr: trimtab_deletions_stopped == 1
        labels: {severity: critical}
        annotations:
          summary: Plugin {{ $labels.plugin }} has spent its deletion budget.
          description: Look at `trimtab diff`. The controller's log says how to approve the rest.

      # A state is 0 for Healthy, 1 for Suspended, 2 for Progressing, 3 for Missing, 4 for Unknown and 5
      # for Degraded. A replica that has stopped leading keeps its last values.
      - alert: TrimtabBundleNotReady
        expr: trimtab_custom_bundle_state >= 2 and on (job, instance) trimtab_leader == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Bundle {{ $labels.bundle }} has not been ready for 30 minutes.

      - alert: TrimtabBundleApplicationDegraded
        expr: trimtab_custom_bundle_application_state == 5 and on (job, instance) trimtab_leader == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.application }} of Bundle {{ $labels.bundle }} has failed, or needs help."

      - alert: TrimtabApplicationNotReady
        expr: trimtab_custom_application_state >= 2 and on (job, instance) trimtab_leader == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Application {{ $labels.application }} has not been ready for 15 minutes.

      - alert: TrimtabDropsSamples
        expr: increase(trimtab_dropped_samples_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Plugin {{ $labels.plugin }} has more series than are kept, so alerts may miss some.

      - alert: TrimtabCannotReachTheApiServer
        expr: trimtab_api_server_reachable == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} gets no answer from the API server."

      - alert: TrimtabWatchFailing
        expr: trimtab_watches_failing > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Plugins that read {{ $labels.kind }} are waiting.
          description: Most often the role is older than the plugins. Apply `trimtab manifests rbac`.

      - alert: TrimtabPassesFailing
        expr: sum by (job, namespace, plugin) (increase(trimtab_passes_total{result="failed"}[15m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Plugin {{ $labels.plugin }} keeps failing.
          description: The subjects have Events, and `trimtab explain KIND/NAME` shows the last pass.

      - alert: TrimtabWritesRefused
        expr: sum by (job, namespace, plugin, reason) (increase(trimtab_refusals_total[15m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Writes of plugin {{ $labels.plugin }} keep being refused as {{ $labels.reason }}.

      - alert: TrimtabFightsOverAnObject
        expr: sum by (job, namespace, plugin) (increase(trimtab_slowed_passes_total[15m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Writes of plugin {{ $labels.plugin }} do not hold.
          description: An Event on the subject names the field and the other manager.

      - alert: TrimtabFallsBehind
        expr: min_over_time(trimtab_queue_depth[15m]) > 100
        labels: {severity: warning}
        annotations:
          summary: Plugin {{ $labels.plugin }} has had over 100 passes waiting for 15 minutes.
          description: Raise --concurrency, or split its subjects with --shard.

      - alert: TrimtabRunsAnOldVersion
        expr: trimtab_reloads_failing > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A changed plugin or configuration did not load, and a restart may be without it.

      - alert: TrimtabPanicked
        expr: increase(trimtab_panics_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: trimtab met a fault of its own. Please report it, with the log.
