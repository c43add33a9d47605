"""A site's `/metrics`, for Prometheus."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.responses import Response

from tiepoint.site.cameras import SOUND
from tiepoint.web.server import FRESH

TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"
GAUGES = {
    "age_s": ("picture_age_seconds", "Since the latest frame left its camera."),
    "targets_age_s": ("look_age_seconds", "Since the frame that was last looked at left its camera."),
    "looks_per_s": ("looks_per_second", "How often each view is looked at."),
    "is_overloaded": ("overloaded", "1 while the detector cannot take every picture that is due."),
}


def metrics_response(state: Mapping[str, Any], totals: Mapping[tuple[str, str, str], int]) -> Response:
    """`state` is what `/health` says."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_SiteCollector(state, totals))
    return Response(generate_latest(registry), media_type=TEXT_FORMAT, headers=FRESH)


@dataclass(eq=False)
class _SiteCollector(Collector):
    state: Mapping[str, Any]
    totals: Mapping[tuple[str, str, str], int]

    def collect(self) -> Iterator[Metric]:
        state = self.state
        if state["status"] == "starting":
            return
        for key, (name, meaning) in GAUGES.items():
            yield GaugeMetricFamily(f"tiepoint_{name}", meaning, state[key])
        yield CounterMetricFamily("tiepoint_events", "Lines of events.jsonl.", state["last_event"])
        yield _family(
            CounterMetricFamily, "counts", "As in counts.csv.", ["name", "label", "tally"], self.totals
        )
        zones = {(name,): count for name, count in state["occupancy"].items()}
        yield _family(GaugeMetricFamily, "zone_occupancy", "Targets in the zone.", ["name"], zones)
        cameras = {(each["name"],): each["state"] in SOUND for each in state["cameras"]}
        yield _family(GaugeMetricFamily, "camera_up", "1 while the camera is sound.", ["name"], cameras)
        owed, dropped = (
            {(each["name"],): each[key] for each in state["receivers"]} for key in ("owed", "dropped")
        )
        yield _family(GaugeMetricFamily, "events_owed", "Kept for a receiver.", ["receiver"], owed)
        yield _family(
            CounterMetricFamily, "events_dropped", "Rejected, or past the limit.", ["receiver"], dropped
        )


def _family(kind: Any, name: str, meaning: str, labels: list[str], values: Mapping[Any, float]) -> Metric:
    family = kind(f"tiepoint_{name}", meaning, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family
