"""The linear part of a Fourier layer, Wv + b + F⁻¹(R·Fv), as real matrix products.

Only a few modes survive the layer, so multiplying by a few rows of the DFT matrix beats a whole
FFT. With the axes ordered [x, y, batch, channel], no product needs its operands transposed.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable


class Transform(NamedTuple):
    """A real-linear map from a grid to the modes 0 ≤ m ≤ K, |ℓ| ≤ K, one axis at a time."""

    x: Tensor  # [(m, re/im), x]
    y: Tensor  # [(ℓ, re/im), (re/im, y)]

    def apply(self, v: Tensor) -> Tensor:
        """[x, y, batch, channel] → [mode, re/im, batch, channel]."""
        along_x = (self.x @ v.flatten(1)).view(len(self.x) // 2, self.y.shape[1], -1)
        return (self.y @ along_x).view(-1, 2, *v.shape[2:])

    def add_transpose(self, v_hat: Tensor, total: Tensor) -> Tensor:
        """Add the transposed map of `v_hat` to `total`, in place."""
        along_y = self.y.T @ v_hat.view(len(self.x) // 2, len(self.y), -1)
        total.view(len(total), -1).addmm_(self.x.T, along_y.view(len(self.x), -1))
        return total


@lru_cache(maxsize=32)
def transforms(
    nx: int, ny: int, modes: int, device: torch.device, dtype: torch.dtype
) -> tuple[Transform, Transform]:
    """The truncated Fourier transform, and the map whose transpose sums the Fourier series."""
    m = torch.arange(modes + 1, dtype=torch.float64)[:, None]
    ell = torch.arange(-modes, modes + 1, dtype=torch.float64)[:, None]
    mx, ly = (2 * math.pi * k * torch.arange(n) / n for k, n in ((m, nx), (ell, ny)))
    x = torch.stack([mx.cos(), -mx.sin()], dim=1)
    y = torch.stack([ly.cos(), ly.sin(), -ly.sin(), ly.cos()], dim=1).view(-1, 2 * ny)
    copies = torch.where(m > 0, 2, 1)[:, None]  # the modes with m < 0 are the conjugates
    analysis, synthesis = (
        Transform(matrix.flatten(0, 1).to(device, dtype), y.to(device, dtype))
        for matrix in (x / (nx * ny), x * copies)
    )
    return analysis, synthesis


def fourier_linear(v: Tensor, spectral: Tensor, pointwise: Tensor, bias: Tensor) -> Tensor:
    """Apply the layer to `v`, of shape [x, y, batch, in].

    `spectral` is R, of shape [m, ℓ + K, re/im, in, out], and `pointwise` is W, [out, in].
    """
    maps = transforms(*v.shape[:2], len(spectral) - 1, v.device, v.dtype)
    return _FourierLinear.apply(v, spectral.flatten(2, 3).flatten(0, 1), pointwise, bias, *maps)


class _FourierLinear(torch.autograd.Function):
    """Written by hand so that each pass can add its two branches in place."""

    @staticmethod
    def forward(
        ctx: Any, v: Tensor, R: Tensor, W: Tensor, b: Tensor, analysis: Any, synthesis: Any
    ) -> Tensor:
        v_hat = analysis.apply(v)
        # z(p + iq) = zp + (iz)q: set z beside iz, and one real product does the complex one.
        pair = v_hat.new_empty(*v_hat.shape[:3], 2, v_hat.shape[3])
        pair[..., 0, :] = v_hat
        torch.neg(v_hat[:, 1], out=pair[:, 0, :, 1])
        pair[:, 1, :, 1] = v_hat[:, 0]
        pair = pair.view(len(R), -1, R.shape[1])
        ctx.save_for_backward(v, pair, R, W)
        ctx.maps = analysis, synthesis
        out = v.new_empty(*v.shape[:3], len(W))
        torch.addmm(b, v.flatten(0, 2), W.T, out=out.flatten(0, 2))
        return synthesis.add_transpose(torch.bmm(pair, R), out)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        v, pair, R, W = ctx.saved_tensors
        analysis, synthesis = ctx.maps
        grad = grad.contiguous()
        grad_hat = synthesis.apply(grad).flatten(1, 2)
        grad_v = None
        if ctx.needs_input_grad[0]:
            z, iz = torch.bmm(grad_hat, R.mT).view(len(R), 2, v.shape[2], 2, -1).unbind(3)
            grad_v_hat = z.new_empty(z.shape)
            torch.add(z[:, 0], iz[:, 1], out=grad_v_hat[:, 0])
            torch.sub(z[:, 1], iz[:, 0], out=grad_v_hat[:, 1])
            grad_v = analysis.add_transpose(grad_v_hat, grad @ W)
        rows = grad.flatten(0, 2)
        grad_W = (v.flatten(0, 2).T @ rows).T
        return grad_v, torch.bmm(pair.mT, grad_hat), grad_W, rows.sum(0), None, None
