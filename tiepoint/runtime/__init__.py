"""Where and how work runs: devices, the hub, exported networks, compiled loops and threads."""
