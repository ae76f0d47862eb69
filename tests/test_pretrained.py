import statistics
from pathlib import Path

import pytest
import torch

import nlsbook as nb
from nlsbook.recipes import fno as recipe


@pytest.mark.slow
@pytest.mark.parametrize("omega2", recipe.TORI)
def test_the_shipped_weights_reproduce_their_record(omega2):
    fresh = recipe.score(nb.pretrained("fno"), omega2, recipe.TEST[:2], torch.device("cpu"))
    record = nb.recorded("fno")["test"][omega2]
    for column, values in fresh.items():
        assert values == pytest.approx(record[column][:2], abs=1e-3)
    growth = [statistics.mean(record[column]) for column in ("model_h2", "solver_h2")]
    assert growth[0] == pytest.approx(growth[1], rel=0.03)


@pytest.mark.parametrize("shape", [15, 24, 33, (48, 80)])
def test_the_prediction_is_the_same_on_any_grid(shape):
    model, torus = nb.pretrained("fno"), nb.Torus(1)
    expected = nb.rollout(model, nb.random_phase(64), torus, 20)[-1]
    found = nb.rollout(model, nb.random_phase(shape, dtype=torch.complex64), torus, 20)[-1]
    assert nb.relative_error(nb.resample(found, 64), expected) < 1e-4


def test_unknown_names_list_the_known_ones():
    with pytest.raises(ValueError, match="one of 'fno'"):
        nb.pretrained("../fno")


def test_the_results_page_quotes_the_record():
    page = (Path(__file__).parents[1] / "book" / "results.md").read_text(encoding="utf-8")
    tests = nb.recorded("fno")["test"].values()
    for name, summary in [("Mean", statistics.mean), ("Worst", max), ("Best", min)]:
        figures = " | ".join(f"{summary(test['error']):.4f}" for test in tests)
        assert f"| {name} error | {figures} |" in page
