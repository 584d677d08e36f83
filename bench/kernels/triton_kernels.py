"""Triton kernels for 3x3 layers with zero padding. `bench.kernels.triton_stack` launches them.

Images are channels-last, (B, H, W, C), with one channel or `WIDTH`. Weights are (G, 9, in, out). The second axis of
each grid counts the images. An argument ``own_*`` is 1 if each image has its own such parameter, and 0 if it is shared.
A pointer that is None switches its part of the work off.

The backward pass of a layer is the same convolution with the taps reversed and the channels exchanged, so one kernel
serves both directions. A ReLU keeps only its signs for that pass, one bit a channel.
"""

import triton
import triton.language as tl

WIDTH = tl.constexpr(32)  # the signs of a pixel's channels fill one int32
LEAST = tl.constexpr(16)  # the shortest side that tl.dot takes; thinner operands are padded with zeros

# One compiled kernel serves every image size and batch.
kernel = triton.jit(do_not_specialize=["height", "width", "rows", "span", "own_weight", "own_bias", "own_gain"])


@triton.jit
def _per_channel(values: tl.tensor, image: tl.tensor) -> tl.tensor:
    """One image's bias or gain, as a row."""
    return tl.load(values + image * WIDTH + tl.arange(0, WIDTH))[None, :]


@triton.jit
def _patches(x: tl.tensor, pixel: tl.tensor, height: tl.tensor, width: tl.tensor, BACKWARD: tl.constexpr) -> tl.tensor:
    """The nine neighbours of each pixel of a one-channel image, as (pixels, LEAST)."""
    tap = tl.arange(0, LEAST)[None, :]
    direction = -1 if BACKWARD else 1
    row = (pixel // width)[:, None] + direction * (tap // 3 - 1)
    column = (pixel % width)[:, None] + direction * (tap % 3 - 1)
    inside = (tap < 9) & (row >= 0) & (row < height) & (column >= 0) & (column < width)
    return tl.load(x + row * width + column, inside, 0.0)


@triton.jit
def _finish(
    value: tl.tensor,
    pixel: tl.tensor,
    live: tl.tensor,
    bias: tl.tensor,
    gain: tl.tensor,
    signs: tl.tensor,
    kept: tl.tensor,
    out: tl.tensor,
    BACKWARD: tl.constexpr,
) -> tl.tuple:
    """Store the (pixels, WIDTH) result of a convolution, and return the terms of the bias's and the gain's gradients.

    Forward, this applies the layer's bias, gain and ReLU. Backward, it undoes the ReLU and the gain of the layer
    before, whose output is ``kept``.
    """
    channel = tl.arange(0, WIDTH)[None, :]
    place = pixel[:, None] * WIDTH + channel
    weighed = value
    if BACKWARD:
        if signs is not None:
            bits = tl.load(signs + pixel, live, 0)
            value = tl.where((bits[:, None] >> channel) & 1 != 0, value, 0.0)
        else:
            value = tl.where(live[:, None], value, 0.0)
        if kept is not None:
            weighed = value * tl.load(kept + place, live[:, None], 0.0)
    if bias is not None:
        value += bias
    if gain is not None:
        value *= gain
    if not BACKWARD and signs is not None:
        tl.store(signs + pixel, tl.sum((value > 0).to(tl.int32) << channel, 1), live)
        value = tl.maximum(value, 0.0, propagate_nan=tl.PropagateNan.ALL)
    tl.store(out + place, value.to(out.dtype.element_ty), live[:, None])
    return value, weighed


@triton.jit
def _store_sums(sums: tl.tensor, for_bias: tl.tensor, for_gain: tl.tensor, kept: tl.tensor) -> None:
    """This program's share of the two gradients. ``sums`` is (B, programs, 2, WIDTH)."""
    place = sums + (tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)) * 2 * WIDTH + tl.arange(0, WIDTH)
    tl.store(place, tl.sum(for_bias, 0))
    if kept is not None:
        tl.store(place + WIDTH, tl.sum(for_gain, 0))


@kernel
def widen(
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    gain: tl.tensor,
    signs: tl.tensor,
    kept: tl.tensor,
    sums: tl.tensor,
    out: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    own_weight: tl.tensor,
    own_bias: tl.tensor,
    own_gain: tl.tensor,
    BACKWARD: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """From one channel to `WIDTH`: each pixel's nine neighbours times a (9, WIDTH) matrix."""
    image = tl.program_id(1)
    first = image.to(tl.int64) * height * width
    pixel = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tap = tl.arange(0, LEAST)[:, None]
    taps = tl.load(weight + (image * own_weight * 9 + tap) * WIDTH + tl.arange(0, WIDTH)[None, :], tap < 9, 0.0)
    value = tl.dot(_patches(x + first, pixel, height, width, BACKWARD).to(taps.dtype), taps)
    for_bias, for_gain = _finish(
        value,
        pixel,
        pixel < height * width,
        None if bias is None else _per_channel(bias, image * own_bias),
        None if gain is None else _per_channel(gain, image * own_gain),
        None if signs is None else signs + first,
        None if kept is None else kept + first * WIDTH,
        out + first * WIDTH,
        BACKWARD,
    )
    if sums is not None:
        _store_sums(sums, for_bias, for_gain, kept)


@triton.jit
def _tap(weight: tl.tensor, TAP: tl.constexpr, OUTPUTS: tl.constexpr, BACKWARD: tl.constexpr) -> tl.tensor:
    """One tap's (WIDTH, outputs) matrix."""
    source = tl.arange(0, WIDTH)[:, None]
    start = weight + (8 - TAP if BACKWARD else TAP) * WIDTH * OUTPUTS
    if OUTPUTS == 1:
        target = tl.arange(0, LEAST)[None, :]
        matrix = tl.load(start + source + target, target == 0, 0.0)
    elif BACKWARD:
        matrix = tl.load(start + source + tl.arange(0, WIDTH)[None, :] * WIDTH)
    else:
        matrix = tl.load(start + source * WIDTH + tl.arange(0, WIDTH)[None, :])
    return matrix


@kernel
def slide(
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    gain: tl.tensor,
    signs: tl.tensor,
    kept: tl.tensor,
    sums: tl.tensor,
    out: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    own_weight: tl.tensor,
    own_bias: tl.tensor,
    own_gain: tl.tensor,
    rows: tl.tensor,
    OUTPUTS: tl.constexpr,
    BACKWARD: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """From `WIDTH` channels to `WIDTH` or to one.

    The image is cut into bands of ``rows`` rows, which are laid side by side so that any width fills the blocks. A
    program slides down `BLOCK` of those columns. Each row that it reads adds to three rows of output, and ends one.
    """
    image = tl.program_id(1)
    first = image.to(tl.int64) * height * width
    lane = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    top = lane // width * rows
    column = lane % width
    x += first * WIDTH
    weight += image * own_weight * 9 * WIDTH * OUTPUTS
    taps = [_tap(weight, tap, OUTPUTS, BACKWARD) for tap in (0, 1, 2, 3, 4, 5, 6, 7, 8)]
    shift = None if bias is None else _per_channel(bias, image * own_bias)
    scale = None if gain is None else _per_channel(gain, image * own_gain)
    above = tl.zeros((BLOCK, LEAST if OUTPUTS == 1 else WIDTH), tl.float32)
    level = tl.zeros_like(above)
    for_bias = tl.zeros_like(above)
    for_gain = tl.zeros_like(above)
    for step in range(rows + 2):
        row = top + step - 1
        inside = (row >= 0) & (row < height)
        place = x + (row * width + column)[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
        left = tl.load(place - WIDTH, (inside & (column > 0))[:, None], 0.0)
        middle = tl.load(place, inside[:, None], 0.0)
        right = tl.load(place + WIDTH, (inside & (column < width - 1))[:, None], 0.0)
        done = tl.dot(right, taps[8], tl.dot(middle, taps[7], tl.dot(left, taps[6], above)))
        above = tl.dot(right, taps[5], tl.dot(middle, taps[4], tl.dot(left, taps[3], level)))
        level = tl.dot(right, taps[2], tl.dot(middle, taps[1], tl.dot(left, taps[0])))
        pixel = (row - 1) * width + column
        live = (step >= 2) & (row <= height)
        if OUTPUTS == 1:
            tl.store(out + first + pixel, tl.sum(done, 1), live)
        else:
            value, weighed = _finish(
                done,
                pixel,
                live,
                shift,
                scale,
                None if signs is None else signs + first,
                None if kept is None else kept + first * WIDTH,
                out + first * WIDTH,
                BACKWARD,
            )
            for_bias += value
            for_gain += weighed
    if sums is not None:
        _store_sums(sums, for_bias, for_gain, kept)


@kernel
def correlate_wide(
    x: tl.tensor,
    grad: tl.tensor,
    sums: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    span: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    """The weight's gradient in a wide layer, over ``span`` pixels. ``sums`` is (B, programs, 9, WIDTH, WIDTH).

    A pixel and its two neighbours in the row lie next to each other in memory, so they are read as one operand.
    """
    pixels = height * width
    first = tl.program_id(1).to(tl.int64) * pixels * WIDTH
    across = tl.arange(0, 4 * WIDTH)  # three neighbours, padded to a power of two
    channel = tl.arange(0, WIDTH)[None, :]
    upper = tl.zeros((4 * WIDTH, WIDTH), tl.float32)
    centre = tl.zeros_like(upper)
    lower = tl.zeros_like(upper)
    for start in range(0, span, BLOCK):
        pixel = (tl.program_id(0) * span + start + tl.arange(0, BLOCK))[:, None]
        column = pixel % width + (across // WIDTH - 1)[None, :]
        inside = (pixel < pixels) & (across < 3 * WIDTH)[None, :] & (column >= 0) & (column < width)
        inputs = tl.trans(tl.load(x + first + (pixel - 1) * WIDTH + across[None, :], inside, 0.0))
        place = grad + first + pixel * WIDTH + channel
        upper = tl.dot(inputs, tl.load(place + width * WIDTH, pixel + width < pixels, 0.0), upper)
        centre = tl.dot(inputs, tl.load(place, pixel < pixels, 0.0), centre)
        lower = tl.dot(inputs, tl.load(place - width * WIDTH, (pixel >= width) & (pixel < pixels), 0.0), lower)
    program = tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)
    target = sums + (program * 9 * WIDTH + across[:, None]) * WIDTH + channel
    real = across[:, None] < 3 * WIDTH
    tl.store(target, upper, real)
    tl.store(target + 3 * WIDTH * WIDTH, centre, real)
    tl.store(target + 6 * WIDTH * WIDTH, lower, real)


@kernel
def correlate_thin(
    thin: tl.tensor,
    wide: tl.tensor,
    sums: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    span: tl.tensor,
    BACKWARD: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """The weight's gradient in a layer with one channel on one side. ``sums`` is (B, programs, 9, WIDTH).

    ``thin`` is the layer's input, or with ``BACKWARD`` the gradient of its output.
    """
    first = tl.program_id(1).to(tl.int64) * height * width
    channel = tl.arange(0, WIDTH)[None, :]
    total = tl.zeros((LEAST, WIDTH), tl.float32)
    for start in range(0, span, BLOCK):
        pixel = tl.program_id(0) * span + start + tl.arange(0, BLOCK)
        values = tl.load(wide + (first + pixel[:, None]) * WIDTH + channel, pixel[:, None] < height * width, 0.0)
        patches = _patches(thin + first, pixel, height, width, BACKWARD).to(values.dtype)
        total = tl.dot(tl.trans(patches), values, total)
    program = tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)
    tap = tl.arange(0, LEAST)[:, None]
    tl.store(sums + (program * 9 + tap) * WIDTH + channel, total, tap < 9)


@kernel
def filter_plane(
    x: tl.tensor,
    weight: tl.tensor,
    kept: tl.tensor,
    sums: tl.tensor,
    out: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    own_weight: tl.tensor,
    BACKWARD: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """From one channel to one. Given the layer's input as ``kept``, the backward pass also sums the weight's gradient.

    ``sums`` is (B, programs, 9).
    """
    image = tl.program_id(1)
    first = image.to(tl.int64) * height * width
    pixel = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = pixel < height * width
    direction = -1 if BACKWARD else 1
    total = tl.zeros((BLOCK,), tl.float32)
    inputs = None if kept is None else tl.load(kept + first + pixel, live, 0.0)
    for tap in tl.static_range(9):
        row = pixel // width + direction * (tap // 3 - 1)
        column = pixel % width + direction * (tap % 3 - 1)
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        neighbour = tl.load(x + first + row * width + column, inside, 0.0)
        total += neighbour * tl.load(weight + image * own_weight * 9 + tap)
        if kept is not None:
            tl.store(sums + (image * tl.num_programs(0) + tl.program_id(0)) * 9 + tap, tl.sum(neighbour * inputs))
    tl.store(out + first + pixel, total, live)
