# Prometheus alert rules. The scrape job is expected to be named echoic.
groups:
  - name: echoic
    rules:
      - alert: EchoicDown
        expr: up{job="echoic"} == 0
        for: 1m
        annotations:
          summary: echoic does not answer
      - alert: EchoicStreamStopped
        expr: echoic_listening == 0
        for: 1m
        annotations:
          summary: The stream has failed, or is waiting for its device
      - alert: EchoicDeadInput
        expr: echoic_input_state{state=~"lost|silent"} == 1
        for: 1m
        annotations:
          summary: The microphone is gone or gives digital silence
      - alert: EchoicClipping
        expr: avg_over_time(echoic_input_state{state="clipping"}[10m]) > 0.5
        for: 0m
        annotations:
          summary: The input is overdriven
      - alert: EchoicNoSong
        expr: echoic_seconds_since_song > 16 * 3600
        for: 0m
        annotations:
          summary: No song has been heard for longer than a night
      - alert: EchoicBacklog
        expr: echoic_backlog_events > 100
        for: 5m
        annotations:
          summary: Events are waiting for the broker
      - alert: EchoicDroppedEvents
        expr: increase(echoic_dropped_events_total[15m]) > 0
        for: 0m
        annotations:
          summary: Events were lost
      - alert: EchoicLostInput
        expr: increase(echoic_lost_input_seconds_total[15m]) > 1
        for: 0m
        annotations:
          summary: Sound was lost
      - alert: EchoicDiskFailing
        expr: echoic_disk_failing == 1
        for: 1m
        annotations:
          summary: The log, a checkpoint or a clip cannot be written
