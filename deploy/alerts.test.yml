rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: 'up{job="echoic"}'
        values: 0x20
    alert_rule_test:
      - {eval_time: 0m, alertname: EchoicDown}
      - eval_time: 12m
        alertname: EchoicDown
        exp_alerts:
          - exp_labels: {job: echoic}
            exp_annotations:
              summary: echoic does not answer
  - interval: 1m
    input_series:
      - series: 'echoic_listening{stream="cage"}'
        values: 0x20
    alert_rule_test:
      - {eval_time: 0m, alertname: EchoicStreamStopped}
      - eval_time: 12m
        alertname: EchoicStreamStopped
        exp_alerts:
          - exp_labels: {stream: cage}
            exp_annotations:
              summary: The stream has failed, or is waiting for its device
  - interval: 1m
    input_series:
      - series: 'echoic_input_state{stream="cage",state="silent"}'
        values: 1x20
    alert_rule_test:
      - {eval_time: 0m, alertname: EchoicDeadInput}
      - eval_time: 12m
        alertname: EchoicDeadInput
        exp_alerts:
          - exp_labels: {stream: cage, state: silent}
            exp_annotations:
              summary: The microphone is gone or gives digital silence
  - interval: 1m
    input_series:
      - series: 'echoic_input_state{stream="cage",state="clipping"}'
        values: 1x20
    alert_rule_test:
      - eval_time: 12m
        alertname: EchoicClipping
        exp_alerts:
          - exp_labels: {stream: cage, state: clipping}
            exp_annotations:
              summary: The input is overdriven
  - interval: 1m
    input_series:
      - series: 'echoic_seconds_since_song{stream="cage"}'
        values: 57300+60x20
    alert_rule_test:
      - {eval_time: 2m, alertname: EchoicNoSong}
      - eval_time: 12m
        alertname: EchoicNoSong
        exp_alerts:
          - exp_labels: {stream: cage}
            exp_annotations:
              summary: No song has been heard for longer than a night
  - interval: 1m
    input_series:
      - series: 'echoic_backlog_events{stream="cage"}'
        values: 0+200x20
    alert_rule_test:
      - {eval_time: 0m, alertname: EchoicBacklog}
      - eval_time: 12m
        alertname: EchoicBacklog
        exp_alerts:
          - exp_labels: {stream: cage}
            exp_annotations:
              summary: Events are waiting for the broker
  - interval: 1m
    input_series:
      - series: 'echoic_dropped_events_total{stream="cage"}'
        values: 0x8 5x12
    alert_rule_test:
      - {eval_time: 0m, alertname: EchoicDroppedEvents}
      - eval_time: 12m
        alertname: EchoicDroppedEvents
        exp_alerts:
          - exp_labels: {stream: cage}
            exp_annotations:
              summary: Events were lost
  - interval: 1m
    input_series:
      - series: 'echoic_lost_input_seconds_total{stream="cage"}'
        values: 0x8 5x12
    alert_rule_test:
      - {eval_time: 0m, alertname: EchoicLostInput}
      - eval_time: 12m
        alertname: EchoicLostInput
        exp_alerts:
          - exp_labels: {stream: cage}
            exp_annotations:
              summary: Sound was lost
  - interval: 1m
    input_series:
      - series: 'echoic_disk_failing{stream="cage"}'
        values: 1x20
    alert_rule_test:
      - {eval_time: 0m, alertname: EchoicDiskFailing}
      - eval_time: 12m
        alertname: EchoicDiskFailing
        exp_alerts:
          - exp_labels: {stream: cage}
            exp_annotations:
              summary: The log, a checkpoint or a clip cannot be written
