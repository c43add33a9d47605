"""The sink behind a site's `serve`. Import it only when asked: the web server is slow to load."""

from tiepoint.commands.sinks import Sink
from tiepoint.site.watcher import Watched
from tiepoint.web.site_page import SitePage


class SitePageSink(SitePage, Sink[Watched]):
    def close(self) -> None:
        """The page outlives the frames, until `stop`."""
        self.end()
