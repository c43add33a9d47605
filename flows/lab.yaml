# How and when the flows run. docs/workers.md explains it. Run `make deploy` after a change.
pools:
  cpu: tiepoint-cpu
  cuda: null  # A name, such as tiepoint-cuda, sends the GPU stages to that pool's workers.
schedules:
  nightly: {cron: "0 2 * * *", timezone: UTC}
  figures: {cron: "0 7 * * 1", timezone: UTC, redraw: true}
parallel: 2
retries: 2
retry_delay_s: 30
lost_after_s: 120
