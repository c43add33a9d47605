"""Cameras on the network and webcams."""

from tiepoint.sources.live.cameras import LiveCameras

__all__ = ["LiveCameras"]
