"""The paper's method and its baselines: register every frame, blend on a plane, and paint ghosts out."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from tiepoint.core.bit_depth import eight_bit, spare_bits
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.pixels import size_of
from tiepoint.papers.stitching.canvas import Canvas
from tiepoint.papers.stitching.ghosts import find_ghosts
from tiepoint.papers.stitching.poisson import paint_out
from tiepoint.papers.stitching.registration import (
    DescriptorRegistrar,
    HomographyChain,
    Pairs,
    hardnet_registrar,
    paper_registrar,
    sift_registrar,
)
from tiepoint.stitching.compositing.layout import Layout
from tiepoint.stitching.results import Blend, Stitched
from tiepoint.stitching.rig.backgrounds import PATIENCE_S
from tiepoint.stitching.rig.rig import Rig
from tiepoint.stitching.settings import BlendSettings, DeghostSettings, GhostSettings


class BlendStitcher:
    """The first frame that has every view fixes the canvas. With `ghosts` None, the blend is the result."""

    measures_offsets = False

    def __init__(
        self,
        frames: Iterable[Frame],
        names: Sequence[str],
        settings: BlendSettings,
        registrar: DescriptorRegistrar,
        ghosts: GhostSettings | None = None,
    ) -> None:
        self._first = _first_complete(frames)
        self._chain = HomographyChain(names, registrar)
        self._reference_from_view, self._first_pairs = self._chain.step(dict(enumerate(self._first)))
        self._register_every = settings.register_every
        self._ghosts = ghosts
        self._count = 0
        sizes = [size_of(image) for image in self._first]
        self._canvas = Canvas(sizes, self._reference_from_view)
        panorama_from_view = self._canvas.panorama_from_reference @ self._reference_from_view
        self.layout = Layout(Rig.flat(self._canvas.size, names, sizes, panorama_from_view))

    def step(self, time_s: float, images: Mapping[int, np.ndarray]) -> Stitched:
        images = {view: eight_bit(image) for view, image in images.items()}
        pairs = self._register(images)
        blend, views, masks = self._canvas.blend(images, self._reference_from_view)
        counts = np.sum(masks, axis=0)
        ghosts = find_ghosts(views, masks, self._ghosts) if self._ghosts and views else None
        panorama = blend if ghosts is None else paint_out(blend, ghosts, counts > 0)
        steps = Blend(self._reference_from_view, pairs, blend, int((counts > 1).sum()), ghosts)
        return Stitched(panorama, dict.fromkeys(images, "ok"), images, blend=steps)

    def _register(self, images: Mapping[int, np.ndarray]) -> Pairs:
        is_due = self._count % self._register_every == 0
        is_known = not self._count and all(map(np.array_equal, images.values(), self._first))
        self._count += 1
        if is_known:
            return self._first_pairs
        if not is_due:
            return {}
        self._reference_from_view, pairs = self._chain.step(images)
        return pairs


def paper(
    settings: DeghostSettings,
    frames: Iterable[Frame],
    names: Sequence[str],
    device: str,
    weights: str | Path | None = None,
) -> BlendStitcher:
    registrar = paper_registrar(settings.registration, device, weights=weights)
    return BlendStitcher(frames, names, settings, registrar, settings.ghosts)


def hardnet(
    settings: BlendSettings,
    frames: Iterable[Frame],
    names: Sequence[str],
    device: str,
    weights: str | Path | None = None,
) -> BlendStitcher:
    registrar = hardnet_registrar(settings.registration, device, weights=weights)
    return BlendStitcher(frames, names, settings, registrar)


def sift(settings: BlendSettings, frames: Iterable[Frame], names: Sequence[str]) -> BlendStitcher:
    return BlendStitcher(frames, names, settings, sift_registrar(settings.registration))


def _first_complete(frames: Iterable[Frame]) -> list[np.ndarray]:
    start_s = np.inf
    for frame in frames:
        images = [image for image in frame.images if image is not None]
        if len(images) == len(frame.images):
            spare = spare_bits(images)
            return [eight_bit(image, spare).copy() for image in images]
        start_s = min(start_s, frame.time_s)
        if frame.time_s - start_s > PATIENCE_S:
            break
    raise TiepointError(f"the inputs have no frame in common in their first {PATIENCE_S:g} s")
