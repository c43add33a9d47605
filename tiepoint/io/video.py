"""Video files and streams, with their own timestamps."""

import heapq
import re
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc, VideoReformatter

from tiepoint.core.errors import TiepointError
from tiepoint.io.images import check_size
from tiepoint.io.tone_mapping import HDR_CURVES, tone_mapped
from tiepoint.runtime.threads import prefetch

NOMINAL_FPS = 30
MISSING_END_S = 0.5
_MOST_B_FRAMES = 16
_DECODE_ORDER = ("avi", "asf")  # They store when a frame is decoded, and not when it is shown.
_JOINABLE = ("mpegts", "mpeg", "flv")  # Their files may be several recordings, each with its own clock.
_RAW_DEFAULT_FPS = 25  # What FFmpeg says of a raw stream that states no rate.
_BT601 = 6  # FFmpeg's AVCOL_SPC_SMPTE170M.
_TICK = Fraction(1, 90_000)
_FRAGMENTS = {"movflags": "empty_moov+default_base_moof", "frag_duration": "1000000", "flush_packets": "1"}

Timed = tuple[float, np.ndarray]
_Decoded = tuple[float, av.VideoFrame]


def read_video(
    path: Path, note: Callable[[str], None] = lambda _: None, keeps_16_bits: bool = False
) -> Generator[Timed, None, None]:
    """Each frame's time in seconds, and its BGR image as a player shows it.

    A file that is cut short yields its whole frames, and then raises. `note` is told of a clock that steps
    back. With `keeps_16_bits`, grey video of more than 8 bits, such as a thermal camera's, comes as uint16.
    """
    with _opened(path) as container:
        frames = _decoded(container, path)
        if container.format.name not in _JOINABLE and _stream(container, path).codec_context.has_b_frames:
            frames = _with_sorted_times(frames)
        yield from _shown(_on_one_clock(frames, note), container, keeps_16_bits)


def decode_stream(container: InputContainer, name: object) -> Iterator[Timed]:
    """A live camera's frames, as they arrive."""
    return _shown(_decoded(container, name), container)


def states_times(path: Path) -> bool:
    """False for a raw stream that has neither timestamps nor a rate."""
    with _opened(path) as container:
        is_raw = av.format.Flags.no_timestamps in av.format.Flags(container.format.flags)
        return not (_stream(container, path).guessed_rate in (None, _RAW_DEFAULT_FPS) and is_raw)


def stored_size(path: Path) -> tuple[int, int] | None:
    """The width and height as stored, of a video whose pixels are not square."""
    with _opened(path) as container:
        stream = _stream(container, path)
        return None if (stream.sample_aspect_ratio or 1) == 1 else (stream.width, stream.height)


def stated_length(path: Path) -> int | None:
    """The number of frames by the header, or by the duration where it has none."""
    with _opened(path) as container:
        stream = _stream(container, path)
        return (
            stream.frames
            or round((container.duration or 0) / av.time_base * (stream.guessed_rate or 0))
            or None
        )


def frame_rate(path: Path) -> float:
    """The mean over a video's first seconds."""
    with _opened(path) as container:
        packets = islice(container.demux(stream := _stream(container, path)), 60)
        times = [float(packet.dts * packet.time_base) for packet in packets if packet.dts is not None]
        if len(times) > 1 and times[-1] > times[0]:
            return (len(times) - 1) / (times[-1] - times[0])
        return float(stream.guessed_rate or NOMINAL_FPS)


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    try:
        # Absolute, or FFmpeg reads "a:b.mp4" as a URL.
        with av.open(str(path.absolute()), metadata_errors="ignore") as container:
            yield container
    except av.FFmpegError as error:
        raise TiepointError(f"{path}: not a video, or cut short ({error.strerror})") from None


def _stream(container: InputContainer, name: object) -> av.VideoStream:
    # FFmpeg would draw a text file as a terminal's screen.
    if not container.streams.video or container.format.name == "tty":
        raise TiepointError(f"{name}: holds no video")
    stream = container.streams.video[0]
    if stream.codec_context is None:
        raise TiepointError(f"{name}: holds video in a codec that cannot be decoded")
    check_size(stream.width, stream.height, name)
    return stream


def _decoded(container: InputContainer, name: object) -> Iterator[_Decoded]:
    """Frames before the first keyframe cannot be decoded, but they count toward the later ones' times."""
    stream = _stream(container, name)
    rate = stream.guessed_rate or NOMINAL_FPS
    counted = 0
    packets = _Packets(container, stream)
    for frame in packets.frames():
        yield float((packets.skipped + counted) / rate if frame.time is None else frame.time), frame
        counted += 1
    if not counted:
        raise TiepointError(f"{name}: holds no frame that can be decoded")
    stated_s = (container.duration or 0) / av.time_base
    if container.format.name == "avi" and stream.time_base:  # FFmpeg shortens a cut file's duration.
        stated_s = float(stream.frames * stream.time_base)
    tolerance_s = 0 if packets.count < stream.frames else MISSING_END_S
    if packets.end_s and stated_s - packets.end_s > tolerance_s + 1.5 / rate:
        raise TiepointError(
            f"{name}: is cut short: it ends after {packets.end_s:.1f} of its {stated_s:.1f} s"
        )
    if packets.is_damaged:
        raise TiepointError(f"{name}: is damaged or cut short after {counted} frames")


class _Packets:
    """Decodes a stream, and notes how much of it there was and how it ended."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._container = container
        self._stream = stream
        self.count = 0
        self.skipped = 0
        self.end_s = 0.0
        self.is_damaged = False

    def frames(self) -> Iterator[av.VideoFrame]:
        """Damage that whole packets follow is concealed, as a player does. A damaged end is left out."""
        suspect: list[av.VideoFrame] = []
        cut_pts: int | None = -1
        try:
            for packet in self._own():
                frames = self._stream.decode(packet)
                self.is_damaged = packet.is_corrupt or any(frame.is_corrupt for frame in frames)
                if not self.is_damaged or len(suspect) > _MOST_B_FRAMES:
                    yield from suspect
                    suspect.clear()
                if self.is_damaged:
                    suspect += frames
                else:
                    yield from frames
                cut_pts = packet.pts if packet.is_corrupt else -1
        except av.InvalidDataError:
            self.is_damaged = True
        for frame in (*suspect, *self._stream.decode(None)) if self.count > self.skipped else ():
            if frame.is_corrupt or frame.pts == cut_pts:
                self.is_damaged = True
                return
            yield frame

    def _own(self) -> Iterator[av.Packet]:
        """The stream's packets from its first keyframe."""
        for packet in self._container.demux():
            if self._container.format.name in _DECODE_ORDER and packet.dts is not None:
                packet.pts = packet.dts
            if packet.pts is not None and packet.time_base:
                self.end_s = max(self.end_s, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream is self._stream and packet.size:
                self.skipped += self.count == self.skipped and not packet.is_keyframe
                self.count += 1
                if self.count > self.skipped:
                    yield packet


def _with_sorted_times(frames: Iterator[_Decoded]) -> Iterator[_Decoded]:
    """A decoder gives frames in the order shown, but B-frames' stamps may be in the order stored."""
    times: list[float] = []
    waiting: deque[av.VideoFrame] = deque()
    fault = None
    try:
        for time_s, frame in frames:
            heapq.heappush(times, time_s)
            waiting.append(frame)
            if len(waiting) > _MOST_B_FRAMES:
                yield heapq.heappop(times), waiting.popleft()
    except (TiepointError, av.FFmpegError) as error:
        fault = error
    yield from zip(sorted(times), waiting, strict=True)
    if fault:
        raise fault


def _on_one_clock(frames: Iterator[_Decoded], note: Callable[[str], None]) -> Iterator[_Decoded]:
    """Where recordings were joined, or a clock was reset, time goes on by its last step."""
    shift_s = 0.0
    step_s = 1 / NOMINAL_FPS
    last_s = None
    for time_s, frame in frames:
        if last_s is not None:
            if time_s + shift_s < last_s:
                note(f"its clock steps back after {last_s:.2f} s; the frames' times go on without a gap")
                shift_s = last_s + step_s - time_s
            step_s = time_s + shift_s - last_s or step_s
        last_s = time_s + shift_s
        yield last_s, frame


def _shown(
    frames: Iterator[_Decoded], container: InputContainer, keeps_16_bits: bool = False
) -> Iterator[Timed]:
    """With square pixels, and turned and mirrored as the display matrix says."""
    reformatter = VideoReformatter()
    matrix = None
    for time_s, frame in frames:
        if matrix is None:
            tag = frame.side_data.get("DISPLAYMATRIX")
            matrix = np.frombuffer(bytes(tag), np.int32).reshape(3, 3)[:2, :2] if tag else np.eye(2)
        image = _pixels(frame, reformatter, keeps_16_bits)
        width = frame.width * float(container.streams.video[0].sample_aspect_ratio or 1)
        if abs(width - frame.width) > 1:
            check_size(width, frame.height, container.name)
            image = cv2.resize(
                image, (max(2, 2 * round(width / 2)), frame.height), interpolation=cv2.INTER_CUBIC
            )
        # A stored pixel (x, y) is shown at (x, y) @ matrix.
        is_transposed = abs(matrix[0, 1]) > abs(matrix[0, 0])
        across, down = (
            -1 if each < 0 else 1 for each in (matrix[::-1] if is_transposed else matrix).diagonal()
        )
        image = image.swapaxes(0, 1) if is_transposed else image
        yield time_s, np.ascontiguousarray(image[::down, ::across])


def _pixels(frame: av.VideoFrame, reformatter: VideoReformatter, keeps_16_bits: bool) -> np.ndarray:
    if frame.color_trc in HDR_CURVES:
        signal = reformatter.reformat(frame, format="bgr48le").to_ndarray()
        return tone_mapped(signal, frame.color_trc, frame.color_primaries != ColorPrimaries.BT709)
    if keeps_16_bits and re.fullmatch(r"gray1\d[bl]e", frame.format.name):
        return reformatter.reformat(frame, format="gray16le").to_ndarray()
    return reformatter.reformat(frame, format="bgr24").to_ndarray()


class VideoWriter:
    """H.264, from the first frame added. An odd side is padded by a pixel.

    A `live` file is written in fragments of a second, so it plays even if it is never closed. A `compact` one
    is for recording all day: it is smaller, coarser and cheaper to make.
    """

    def __init__(self, path: Path, live: bool = False, compact: bool = False) -> None:
        self._container = av.open(str(path.absolute()), "w", options=_FRAGMENTS if live else {})
        self._live = live
        self._compact = compact
        self._start_s = 0.0
        self._ticks = -1

    def add(self, time: float, image: np.ndarray) -> None:
        if image.shape[0] % 2 or image.shape[1] % 2:
            image = cv2.copyMakeBorder(
                image, 0, image.shape[0] % 2, 0, image.shape[1] % 2, cv2.BORDER_CONSTANT
            )
        if self._ticks < 0:
            self._start_s = time
            self._stream = self._add_stream(image)
        frame = av.VideoFrame.from_numpy_buffer(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), "yuv420p")
        self._ticks = max(self._ticks + 1, round((time - self._start_s) / _TICK))
        frame.pts = self._ticks
        frame.time_base = _TICK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            if self._ticks >= 0:
                self._container.mux(self._stream.encode())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _add_stream(self, image: np.ndarray) -> av.VideoStream:
        # x264's macroblock tree gives different bytes from run to run on processors with AVX-512.
        options = {"crf": "18", "preset": "superfast", "x264-params": "mbtree=0"}
        options |= {"crf": "26", "preset": "ultrafast", "g": "30"} if self._compact else {}
        options |= {"tune": "zerolatency"} if self._live else {}
        stream = self._container.add_stream("libx264", NOMINAL_FPS, options)
        stream.height, stream.width = image.shape[:2]
        stream.pix_fmt = "yuv420p"
        codec = stream.codec_context
        codec.time_base = _TICK
        codec.thread_count = (
            1 if self._compact else 4
        )  # The bytes depend on it, so it does not follow the cores.
        # What OpenCV's conversion makes of sRGB. Players take untagged HD video for BT.709.
        codec.colorspace = _BT601
        codec.color_range = ColorRange.MPEG
        codec.color_primaries = ColorPrimaries.BT709
        codec.color_trc = ColorTrc.IEC61966_2_1
        return stream


def write_video(path: Path, frames: Iterable[Timed]) -> None:
    """Encode frames while the next are being made."""
    with VideoWriter(path) as video, closing(prefetch(frames)) as made:
        for time, image in made:
            video.add(time, image)
