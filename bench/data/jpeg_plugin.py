"""A pydicom decoder plugin: lossless JPEG, 12-bit JPEG and JPEG-LS through imagecodecs."""

from typing import Any

from pydicom import uid
from pydicom.pixels import get_decoder

NAME = "bench_imagecodecs"
SYNTAXES = (uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEGLSNearLossless)


def is_available(syntax: str) -> bool:
    """pydicom asks this of each plugin."""
    return syntax in SYNTAXES


def decode_frame(encoded: bytes, runner: Any) -> bytes:
    """One frame's pixels. Colours stay as they were encoded, since pydicom converts them."""
    import imagecodecs

    if runner.transfer_syntax in uid.JPEGLSTransferSyntaxes:
        frame = imagecodecs.jpegls_decode(encoded)
    else:
        colours = "RGB" if runner.samples_per_pixel > 1 else "GRAYSCALE"
        frame = imagecodecs.jpeg8_decode(encoded, colorspace=colours, outcolorspace=colours)
    if runner.samples_per_pixel > 1:
        runner.set_option("planar_configuration", int(frame.shape[-1] != runner.samples_per_pixel))
    runner.set_option("bits_allocated", 8 * frame.itemsize)
    return frame.tobytes()


def plugin_for(syntax: uid.UID) -> str:
    """The name under which pydicom now knows this plugin, or an empty one if ``syntax`` is left to pydicom."""
    if not is_available(syntax):
        return ""
    decoder = get_decoder(syntax)
    if NAME not in decoder.available_plugins:
        decoder.add_plugin(NAME, (__name__, decode_frame.__name__))
    return NAME
