"""From a scanner's k-space to the problem that a network is given, and from its answer back to the scanner's image.

`prepare` decides once for a volume where its echo is, which coils count, how they are whitened and compressed, how many
sets of maps it needs, its scale and its noise level. `Preparation.of_slice` then treats every slice alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from bench.errors import UsageError
from bench.physics.coil_noise import LEAST_NOISE, Noise, noise_of
from bench.physics.echo import Offset, centre_echo, echo_offset, echo_phase
from bench.physics.espirit import calibration_region, espirit, folded_share, low_resolution, norms, turn_to_real
from bench.physics.fourier import as_channels, centred_fft, centred_ifft
from bench.physics.sense import SENSE
from bench.physics.virtual_coils import VirtualCoils, mix, virtual_coils

EMPTY = 1e-5  # of the strongest coil's norm
MOST_FOLDED = 0.002  # of the energy; up to this share, a second set of maps gained less than 0.1 dB


@dataclass(frozen=True)
class PreparedSlice:
    """One slice's problem. Each method takes an answer to it, (1, 2 sets, H, W) or without the first axis.

    Pictures are (H, W), in the units and the geometry of the k-space that was passed in.

    Attributes:
        y: (1, 2, virtual coils, H, W), of an image whose peak is about 1.
    """

    y: Tensor
    physics: SENSE
    _preparation: "Preparation"
    _measured: Tensor  # the scanner's coils, with the echo in the centre, over the scale
    _turn: Tensor  # the phase (H, W) that the first set of maps takes out of the image

    def zero_filled(self) -> Tensor:
        """The root sum of squares of the scanner's coils, with zeros where nothing was sampled."""
        return self._in_units(norms(centred_ifft(self._measured)))

    def magnitude(self, image: Tensor) -> Tensor:
        """The root sum of squares of the scanner's coils, with ``image`` filling in what was not sampled.

        An answer of one channel is a magnitude already, and has no k-space. It only gets those coils' shading.
        """
        if image.shape[-3] == 1:
            return self._in_units(image.detach().to(self.y).reshape(self.physics.size).abs() * self._shading())
        return self._in_units(norms(self._coil_images(image)))

    def complex_image(self, image: Tensor) -> Tensor:
        """`magnitude`, with the phase that the strongest virtual coil sees, or that goes with the user's maps."""
        if image.shape[-3] == 1:
            raise UsageError("the network returns a magnitude, so there is no complex image; ask for the magnitude")
        coil_images = self._coil_images(image)
        combined = (self._maps()[0].conj() * mix(self._preparation.virtual.forward, coil_images)).sum(0)
        phase = combined.angle() + self._turn + echo_phase(self._preparation.echo, combined)
        return self._in_units(norms(coil_images)) * torch.exp(1j * phase)

    def residual(self, image: Tensor) -> Tensor:
        """The root sum of squares of the samples that ``image`` leaves unexplained. It should show noise alone."""
        if image.shape[-3] == 1:  # the maps make the image nearly real
            image = torch.nn.functional.pad(image, (0, 0, 0, 0, 0, self.physics.channels - 1))
        return self._in_units(norms(centred_ifft((self._measured - self._predicted(image)) * self.physics.mask[0, 0])))

    def _maps(self) -> Tensor:
        """(sets, virtual coils, H, W)."""
        return self.physics.coil_maps.reshape(self.physics.sets, *self.y.shape[2:])

    def _predicted(self, image: Tensor) -> Tensor:
        """All of k-space in the scanner's coils, as ``image`` has it."""
        x = image.detach().to(self.y).reshape(1, self.physics.channels, *self.physics.size)
        return mix(self._preparation.virtual.back, centred_fft(self.physics.to_coils(x)[0, 0]))

    def _coil_images(self, image: Tensor) -> Tensor:
        mask = self.physics.mask[0, 0] != 0
        is_filled_in = ~mask & _within_resolution(mask.any(1))[:, None] & _within_resolution(mask.any(0))
        return centred_ifft(torch.where(is_filled_in, self._predicted(image), self._measured))

    def _shading(self) -> Tensor:
        """How much brighter each pixel is in the scanner's coils than in the virtual ones; 1 where there is no map."""
        shading = norms(mix(self._preparation.virtual.back, self._maps()[0]))
        return torch.where(shading > 0, shading, 1)

    def _in_units(self, picture: Tensor) -> Tensor:
        scale = self._preparation.scale
        return picture * scale if 1e-30 < scale < 1e30 else picture.double() * scale


@dataclass(frozen=True)
class Preparation:
    """What `prepare` decided for a volume.

    Attributes:
        shape: that of a slice: coils, H, W.
        live: for each coil, whether it is used.
        scale: the images' peak, in the input's units.
        noise: the deviation in each real component of the input, as a root mean square over the coils.
        findings: what was found and done, in plain lines.
    """

    shape: tuple[int, ...]
    echo: Offset
    live: Tensor
    virtual: VirtualCoils
    sets: int
    scale: float
    noise: float
    findings: list[str]

    @property
    def coils(self) -> int:
        """The number of virtual coils."""
        return len(self.virtual.forward)

    @property
    def sigma(self) -> float:
        """The noise level of each slice's physics."""
        return max(self.noise * self.virtual.noise_gain / self.scale, LEAST_NOISE)

    def of_slice(self, kspace: Tensor, maps: Tensor | None = None) -> PreparedSlice:
        """The problem of one slice, (coils, H, W).

        ``maps`` are the user's own, of the scanner's coils and in any normalisation: (coils, H, W), or (sets, coils, H,
        W). Without them, ESPIRiT finds the slice's maps.
        """
        measured = centre_echo(_over(_checked(kspace, self.shape)[self.live], self.scale), self.echo)
        mask, k = (measured != 0).any(0), mix(self.virtual.forward, measured)
        if maps is None:
            maps = espirit(k, mask, self.sets, noise=self.sigma)
            turn = maps[0, 0].angle()
        else:
            maps, turn = self._own_maps(torch.as_tensor(maps), k, mask)
        physics = SENSE(mask, maps[None], self.sigma)
        return PreparedSlice(as_channels(k[None, None]), physics, self, measured, turn)

    def _own_maps(self, maps: Tensor, k: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The user's maps as ESPIRiT's are: of the virtual coils, of unit norm, turned; and the first set's turn."""
        maps = maps[None] if maps.ndim == 3 else maps
        if maps.shape != (self.sets, *self.shape):
            raise UsageError(
                f"the maps are {tuple(maps.shape)}, "
                f"and this scan needs (sets, coils, H, W) = {(self.sets, *self.shape)}"
            )
        if not (maps.isfinite().all() and maps[:, self.live].any()):
            raise UsageError("the maps must be finite, and not zero everywhere")
        maps = mix(self.virtual.forward, _over(maps[:, self.live], float(maps.abs().max())))
        lengths = norms(maps, 1)[:, None]
        maps = torch.where(lengths > 1e-12, maps / lengths, 0)
        try:
            turn = turn_to_real(maps, low_resolution(k, *calibration_region(mask)))
        except UsageError:  # with no fully sampled centre, the image keeps its phase
            return maps, torch.zeros(mask.shape)
        return maps * turn, turn[0, 0].angle()


def _within_resolution(is_sampled: Tensor) -> Tensor:
    """Which lines along one axis are no padding. A scanner pads both sides with zeros to interpolate its image.

    A mask's own gap at the edge is told from padding by being no wider than its other gaps.
    """
    from_centre = torch.arange(len(is_sampled)) - len(is_sampled) // 2
    sampled = from_centre[is_sampled]
    is_within = from_centre.abs() <= sampled.abs().max()
    widest_gap = sampled.diff().max() if len(sampled) > 1 else 0
    return is_within if (~is_within).sum() > 2 * widest_gap else torch.ones_like(is_within)


def _checked(kspace: Tensor, shape: tuple[int, ...]) -> Tensor:
    kspace = torch.as_tensor(kspace).cpu()
    if kspace.ndim != 3 or kspace.shape != shape:
        raise UsageError(f"each slice of a volume is (coils, H, W), and all are alike; got {tuple(kspace.shape)}")
    if not kspace.sum().isfinite():
        raise UsageError("k-space holds values that are not finite; unsampled points must be zero")
    return kspace


def _checked_noise(samples: Tensor, coils: int) -> Tensor:
    samples = torch.as_tensor(samples).cpu()
    if samples.ndim != 2 or len(samples) != coils or not samples.isfinite().all():
        raise UsageError(f"a noise scan of these coils is ({coils}, n) and finite; got {tuple(samples.shape)}")
    return samples


def _whitening_finding(noise: Noise) -> str:
    if noise.shape_source is None:
        return "the noise is taken as white, since nothing shows its covariance between the coils"
    return f"the noise is whitened, with its covariance between the coils from {noise.shape_source}"


def _over(values: Tensor, unit: float) -> Tensor:
    """``values / unit`` in single precision. The division comes first, so that any scale survives."""
    return (values * (1 / unit)).to(torch.complex64)


def _sets_needed(slices: Sequence[Tensor], noise: float) -> tuple[int, str]:
    """Slices count by their energy, so that one that holds little but noise decides nothing."""
    if len(slices[0]) == 1:
        return 1, "one coil: its map is the phase of the low-resolution image"
    energies = [float(norms(k).square().sum()) for k in slices]
    shares = [folded_share(k, (k != 0).any(0), noise) for k in slices]
    share = max(share * energy for share, energy in zip(shares, energies, strict=True)) / max(energies)
    if share < MOST_FOLDED:
        return 1, "one set of ESPIRiT maps: the anatomy does not fold over"
    return 2, f"two sets of ESPIRiT maps: the anatomy folds over in {share:.1%} of a slice's energy"


def prepare(
    slices: Sequence[Tensor],
    *,
    noise: float | None = None,
    noise_samples: Tensor | None = None,
    scale: float | None = None,
    sets: int | None = None,
    coils: int | None = None,
    own_maps: bool = False,
) -> Preparation:
    """Decide how to treat a volume, from a few of its slices.

    Args:
        slices: each is complex and centred, (coils, H, W), with zeros where nothing was sampled, in any scale.
        noise: the deviation in each real component of a sample; by default it is estimated.
        noise_samples: (coils, n) from a noise scan, in any scale. It gives the covariance between the coils.
        scale: the images' peak under the orthonormal FFT; by default that of the zero-filled images.
        sets: 1 or 2 sets of maps; by default 2 only if the anatomy folds over.
        coils: the most virtual coils; by default 8, and more only if signal would be lost.
        own_maps: `Preparation.of_slice` will be given maps, with ``sets`` sets or else one. No centre need be sampled.
    """
    if sets not in (None, 1, 2) or (coils is not None and coils < 1):
        raise UsageError(f"sets={sets}, coils={coils}: there are 1 or 2 sets of maps, and at least 1 coil")
    filled = [k for k in (_checked(k, slices[0].shape) for k in slices) if k.any()]
    if not filled:
        raise UsageError("k-space holds only zeros")
    shape, findings = tuple(filled[0].shape), []
    unit = max(float(norm.abs().max()) for k in filled for norm in ((k.real, k.imag) if k.is_complex() else (k,)))
    filled = [_over(k, unit) for k in filled]

    strengths = torch.stack([norms(k.flatten(1), 1) for k in filled]).amax(0)
    live = strengths > EMPTY * strengths.max()
    if not live.all():
        findings.append(f"{int((~live).sum())} of the {len(live)} coils are empty, and are left out")
    echo = echo_offset(filled)
    if any(echo):
        findings.append(f"the echo lies {echo[0]:+d} rows and {echo[1]:+d} columns from the centre of k-space")
    filled = [centre_echo(k[live], echo) for k in filled]

    found = noise_of(filled, None if noise_samples is None else _checked_noise(noise_samples, len(live))[live])
    level, source = (found.level, found.level_source) if noise is None else (noise / unit, "the option noise")
    findings.append(f"noise {level * unit:.4g}, from {source}")
    if len(filled[0]) > 1:
        findings.append(_whitening_finding(found))
    virtual = virtual_coils(filled, found.shape, level, coils)
    if len(virtual.forward) < len(filled[0]):
        findings.append(
            f"{len(filled[0])} coils are compressed to {len(virtual.forward)}, "
            f"which hold {virtual.kept:.2%} of the signal"
        )
    filled = [mix(virtual.forward, k) for k in filled]

    if sets is None and not own_maps:
        sets, finding = _sets_needed(filled, level * virtual.noise_gain)
        findings.append(finding)
    scale = scale or unit * max(float(norms(centred_ifft(k)).max()) for k in filled)
    findings.append(f"scale {scale:.4g}")
    return Preparation(shape, echo, live, virtual, sets or 1, scale, level * unit, findings)
