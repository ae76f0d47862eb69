"""`meta` tensors have no values, so they catch a stray CPU tensor or a host synchronisation."""

import pytest
import torch

import nlsbook as nb
from nlsbook.adams import Adams
from nlsbook.nonlinear import cubic

TORUS = nb.Torus([1, "sqrt(2)"])
cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")

CALLS = {
    "resample": lambda psi: nb.resample(psi, (9, 40)),
    "project": lambda psi: nb.project(psi, 1),
    "littlewood_paley": lambda psi: nb.littlewood_paley(psi, 2),
    "sobolev_norm": nb.sobolev_norm,
    "momentum": nb.momentum,
    "energy": lambda psi: nb.energy(psi, TORUS),
    "shell_spectrum": nb.shell_spectrum,
    "IFRK4": lambda psi: nb.rollout(nb.IFRK4(0.1, 2, "exact"), psi, TORUS, 2),
    "Strang": lambda psi: nb.rollout(nb.Strang(0.1, 2), psi, TORUS, 2),
    "Adams": lambda psi: Adams(nb.coefficients(psi), TORUS, 0.01, cubic).at(0.05),
    "integrate": lambda psi: nb.integrate(psi, TORUS, [0, 0.05], 0.01),
    "FNO": lambda psi: nb.rollout(nb.Resampled(nb.FNO(3, 4, 2), 8), psi, TORUS, 2),
}


@pytest.mark.parametrize("name", CALLS)
def test_work_stays_on_the_device(name):
    assert CALLS[name](nb.random_phase(32, 2, device="meta", dtype=torch.complex64)).is_meta


def test_a_training_step_stays_on_the_device():
    data = nb.Trajectories(torch.empty(2, 3, 8, 8, device="meta"), TORUS)
    model = nb.FNO(3, 4, 2).to("meta")
    before, after, torus = data.pairs(torch.arange(4, device="meta"))
    nb.relative_error(model(before, torus), after).mean().backward()
    assert all(weight.grad.is_meta for weight in model.parameters())


def trained(psi):
    model = nb.FNO(3, 4, 2)
    nb.train(model, nb.Trajectories(nb.rollout(nb.Strang(nb.DT), psi, TORUS, 4), TORUS), 5)
    return model(psi, TORUS)


ON_CUDA = CALLS | {
    "solve": lambda psi: nb.solve(psi, TORUS, [0, 1]),
    "pretrained": lambda psi: nb.pretrained("fno")(psi, TORUS),
    "train": trained,
}


@cuda
@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128])
@pytest.mark.parametrize("name", ON_CUDA)
def test_cuda_agrees_with_the_cpu(name, dtype):
    psi = nb.random_phase(32, 2, dtype=dtype)
    result = ON_CUDA[name](psi.cuda())
    assert result.is_cuda
    torch.testing.assert_close(result.cpu(), ON_CUDA[name](psi), rtol=1e-4, atol=1e-4)
