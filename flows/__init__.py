"""Prefect flows over the DAG in dvc.yaml. Run `python -m flows --help`."""

import os
from pathlib import Path

HOME = Path(__file__).absolute().parents[1]
"""The checkout that this code runs from."""

# Set before Prefect is imported, and inherited by every server, worker and stage that is started.
os.environ.update(
    DO_NOT_TRACK="1",
    DVC_NO_ANALYTICS="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
    PREFECT_FLOWS_HEARTBEAT_FREQUENCY="30",
)
os.environ.setdefault("PREFECT_HOME", str(HOME / ".prefect"))
# Prefect's default lets any web page that the user opens call a server on loopback, and so run commands.
os.environ.setdefault("PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS", "")
