"""A camera on loopback, behind a password: MJPEG over HTTP, and H.264 over RTSP."""

import base64
import re
import socketserver
import struct
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction

import av
import cv2

PASSWORD = "s3cret-Pass"
RATE = 10
SDP = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
SDP += "a=fmtp:96 packetization-mode=1\r\na=control:track\r\n"


class Camera(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError):
            while request := b"".join(
                iter(lambda: self.rfile.readline().strip(b"\r\n") + b"\n", b"\n")
            ).decode():
                if not self.answer(request):
                    return

    def answer(self, request):
        method = request.split()[0]
        sequence = re.search(r"CSeq: *(\d+)", request)
        head = f"RTSP/1.0 {{}}\r\nCSeq: {sequence[1]}\r\n" if sequence else "HTTP/1.0 {}\r\n"
        if base64.b64encode(f"admin:{PASSWORD}".encode()).decode() not in request:
            self.send(head.format("401 Unauthorized") + 'WWW-Authenticate: Basic realm="camera"\r\n\r\n')
            return bool(sequence)
        rest = {
            "GET": "Content-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n",
            "DESCRIBE": f"Content-Type: application/sdp\r\nContent-Length: {len(SDP)}\r\n\r\n{SDP}",
            "SETUP": "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n",
        }
        self.send(head.format("200 OK") + rest.get(method, "\r\n"))
        if method not in ("GET", "PLAY"):
            return True
        self.packets = 0
        encoder = self.encoder()
        begun_s = time.monotonic()
        for number in range(10_000):
            if not self.server.is_on:
                return False
            self.send_jpeg() if method == "GET" else self.send_h264(encoder, number)
            self.server.sent += 1
            time.sleep(max(begun_s + (number + 1) / RATE - time.monotonic(), 0))

    def send(self, text):
        self.wfile.write(text.encode())

    def send_jpeg(self):
        jpeg = cv2.imencode(".jpg", self.server.image)[1].tobytes()
        self.send(f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n")
        self.wfile.write(jpeg + b"\r\n")

    def encoder(self):
        encoder = av.CodecContext.create("libx264", "w")
        encoder.height, encoder.width = self.server.image.shape[:2]
        encoder.pix_fmt = "yuv420p"
        encoder.time_base = Fraction(1, RATE)
        encoder.options = {"tune": "zerolatency", "preset": "ultrafast", "g": "3", "crf": "15"}
        return encoder

    def send_h264(self, encoder, number):
        """Each unit in one RTP packet, which TCP's framing allows up to 64 kB."""
        frame = av.VideoFrame.from_ndarray(self.server.image, "bgr24").reformat(format="yuv420p")
        frame.pts = number
        units = [
            unit for packet in encoder.encode(frame) for unit in re.split(b"\0?\0\0\1", bytes(packet))[1:]
        ]
        for place, unit in enumerate(units, 1):
            self.packets += 1
            ticks = (number + self.server.clock_shift + 100) * 9000
            header = struct.pack(">BBHII", 0x80, 96 | 128 * (place == len(units)), self.packets, ticks, 1)
            self.wfile.write(struct.pack(">cBH", b"$", 0, len(unit) + 12) + header + unit)


@contextmanager
def camera_server(scheme, image):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Camera) as server:
        server.daemon_threads = True
        server.block_on_close = False
        server.image = image.copy()
        server.is_on = True
        server.sent = 0
        server.clock_shift = 0  # In frames.
        server.address = (
            f"{scheme}://admin:{PASSWORD}@127.0.0.1:{server.server_address[1]}/live?key={PASSWORD}"
        )
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.is_on = False
            server.shutdown()
