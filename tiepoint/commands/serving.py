"""The sink behind every job's `serve`. Import it only when asked: the web server is slow to load."""

from tiepoint.commands.sinks import Sink, Step
from tiepoint.web.live_view import LiveView


class ViewSink(LiveView[Step], Sink[Step]):
    """Shows a job's pictures in a browser. Put a `Pacer` before it for a recording."""
