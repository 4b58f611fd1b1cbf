# Prometheus alert rules for one workspace, whose processes are all scraped under the job "prusik".
groups:
  - name: prusik
    rules:
      - alert: PrusikDown
        expr: up{job="prusik"} == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Read its log, and start it."
      - alert: PrusikPartitionsUnowned
        expr: sum(prusik_partitions_owned{job="prusik"}) < 17
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "Some conversations have no orchestrator. Check the orchestrators' /readyz, and that two NATS nodes are up."
      - alert: PrusikInputsQueued
        expr: max(prusik_queued_inputs and on (instance) prusik_partitions_owned > 0) > 1000
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Messages wait in NATS. Check the orchestrators' load and commit times."
      - alert: PrusikNatsNodeDown
        expr: max(prusik_nats_missing_replicas) > 0
        for: 5m
        labels: {severity: warn}
        annotations:
          summary: "A NATS node does not answer, and losing another would stop Prusik. Check each node's /healthz."
      - alert: PrusikNatsFilling
        # 50 is NATS_STORE_MAX. Change both together.
        expr: max(prusik_nats_stored_bytes) > 0.8 * 50 * 2^30
        for: 5m
        labels: {severity: warn}
        annotations:
          summary: "JetStream is 80% full. Raise NATS_STORE_MAX, and restart the NATS nodes one at a time."
      - alert: PrusikNatsFull
        expr: sum(increase(prusik_nats_full_total[5m])) > 0
        labels: {severity: page}
        annotations:
          summary: "NATS refuses messages, so webhooks get 503. Raise NATS_STORE_MAX, or see why inputs are queued."
      - alert: PrusikBacklog
        expr: prusik_backlog > 10000
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} is close to turning inputs away. Check its disk and processor."
      - alert: PrusikSlowCommits
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(prusik_commit_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warn}
        annotations:
          summary: "Commits on {{ $labels.instance }} are slow. Check its disk and those of NATS."
      - alert: PrusikModelDown
        expr: sum(increase(prusik_alerts_total{type="model.down"}[5m])) > 0
        labels: {severity: page}
        annotations:
          summary: "The model does not answer. Run prusik doctor."
      - alert: PrusikChannelPaused
        expr: sum(increase(prusik_alerts_total{type="channel.paused"}[10m])) > 0
        labels: {severity: page}
        annotations:
          summary: "A channel refuses every send. Run prusik doctor, and check its token."
      - alert: PrusikWriteUnknown
        expr: sum(increase(prusik_alerts_total{type="write.unknown"}[15m])) > 0
        labels: {severity: page}
        annotations:
          summary: "A write may or may not have run. Check it in the backend."
      - alert: PrusikSendsFailing
        expr: sum(rate(prusik_sends_total{outcome=~"failed|unknown"}[10m])) / sum(rate(prusik_sends_total[10m])) > 0.05
        for: 10m
        labels: {severity: warn}
        annotations:
          summary: "Over 5% of sends fail or have no outcome. The inbox shows each reason."
      - alert: PrusikCapReached
        expr: sum(increase(prusik_alerts_total{type="cap.reached"}[15m])) > 0
        labels: {severity: warn}
        annotations:
          summary: "A cap on the model's cost was reached. Look for a flood, or raise the cap."
      - alert: PrusikFallbacks
        expr: sum(rate(prusik_turns_total{ending="fallback"}[15m])) / sum(rate(prusik_turns_total[15m])) > 0.05
        for: 15m
        labels: {severity: warn}
        annotations:
          summary: "Over 5% of turns end in the fallback line. Run prusik explain."
      - alert: PrusikGuardrailFailing
        expr: sum(increase(prusik_questions_total{verdict=~"failed_.*"}[5m])) > 0
        for: 10m
        labels: {severity: warn}
        annotations:
          summary: "The question checker does not answer. Run prusik doctor."
      - alert: PrusikToolFailing
        expr: sum by (tool) (rate(prusik_tool_errors_total[10m])) / sum by (tool) (rate(prusik_tool_calls_total[10m])) > 0.5
        for: 10m
        labels: {severity: warn}
        annotations:
          summary: "Most calls of {{ $labels.tool }} fail. Run prusik tools."
