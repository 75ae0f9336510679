"""Any graph must give PyMC's numbers: in NumPy where it can, and through PyMC where not."""

import pickle
from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest

from bayeswork.runtime import Density, operations, translate
from bayeswork.runtime.compiling import compile_model
from bayeswork.runtime.program import NumpyProgram

MATRIX = np.random.default_rng(0).normal(size=(3, 3))
GROUPS = np.array([2, 0, 2])
# Each takes two vectors of three, and gives one.
OPERATIONS = [
    lambda a, b: a + b,
    lambda a, b: a * b[0],
    lambda a, b: a / (1 + b**2),
    lambda a, b: pt.tanh(a) - pt.softplus(b),
    lambda a, b: pt.clip(a, b, 0.3),
    lambda a, b: pt.log(pt.maximum(pt.sqrt(a + 1), 0.5)),
    lambda a, b: pt.logaddexp(a, b),
    lambda a, b: pt.logaddexp(a, b.sum()),
    lambda a, b: pt.switch(a > b, a, pt.sin(b)),
    lambda a, b: (a > 0) + a * (b > 0),
    lambda a, b: MATRIX @ a + b @ MATRIX,
    lambda a, b: pt.outer(a, b).sum(axis=0),
    lambda a, b: a[GROUPS] * b[::-1],
    lambda a, b: a[GROUPS].inc(b),
    lambda a, b: a[1:].set(b[:2]),
    lambda a, b: pt.concatenate([a[:1], [0.5], b[2:]]),
    lambda a, b: a.cumsum() - b.max(),
    lambda a, b: pt.special.softmax(a) * b.prod(),
    lambda a, b: pt.log1mexp(-(a**2) - 0.1) + pt.gammaln(b**2 + 1),
    lambda a, b: pt.diag(pt.outer(a, b)) + abs(a) % 0.7,
]


def assert_equals_pymc(model, density):
    """At other points than those at which the translation was checked."""
    points = density.initial + np.random.default_rng(1).normal(0, 0.8, (6, density.size))
    with pytensor.config.change_flags(cxx="", mode="FAST_COMPILE"), np.errstate(all="ignore"):
        outputs = [model.logp(), model.dlogp(), *model.replace_rvs_by_values(model.deterministics)]
        right = pm.compile(model.value_vars, outputs, on_unused_input="ignore")
        expected = [right(*values) for values in zip(*density.split(points), strict=True)]
    gradients, derived = density.gradient(points), density.parameters(points)
    for index, (logp, gradient, *values) in enumerate(expected):
        assert density.logp(points)[index] == pytest.approx(np.nan_to_num(logp, nan=-np.inf))
        if np.isfinite(logp):
            alone = density.logp_and_gradient(points[index])
            assert alone[0] == pytest.approx(logp)
            for found in (gradients[index], alone[1]):
                assert found == pytest.approx(gradient, nan_ok=True)
        for variable, value in zip(model.deterministics, values, strict=True):
            assert derived[variable.name][index] == pytest.approx(value, nan_ok=True)


def in_numpy(compiled):
    return all(isinstance(program, NumpyProgram) for program in compiled.programs.values())


@pytest.mark.parametrize("seed", range(10))
def test_random_graphs_translate_exactly(seed):
    rng = np.random.default_rng(seed)
    chosen = [*OPERATIONS[seed::10], *rng.choice(OPERATIONS, 2)]  # Every one has its turn.
    with pm.Model() as model:
        nodes = [pm.Normal("a", shape=3), pm.Gamma("b", 2, 2, shape=3)]
        for operation in rng.permutation(chosen):
            nodes.append(operation(nodes[-1], nodes[rng.integers(len(nodes) - 1)]))
        pm.Normal("y", pm.Deterministic("result", nodes[-1]), observed=[0.1, 0.5, -1])
    compiled = compile_model(model)
    assert in_numpy(compiled)
    assert_equals_pymc(model, Density(compiled))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("rows", [1, 30, 2500])
def test_a_mixture_adds_up_as_in_numpy_in_either_layout(order, rows):
    a, b = (
        np.array(own, order=order) for own in np.random.default_rng(0).normal(0, 30, (2, 6, rows))
    )
    a[:4, 0], b[:4, 0] = [-np.inf, -np.inf, np.inf, np.nan], [-np.inf, 1, np.inf, 1]
    with np.errstate(all="ignore"):
        right = np.logaddexp(a, b)
        assert operations.log_add_exp(a, b) == pytest.approx(right, nan_ok=True)
        assert operations.sum_log_add_exp(a, b) == pytest.approx(right.sum(axis=1), nan_ok=True)


@pytest.mark.parametrize("count", [1, 5, 40_000])
def test_finite_differences_equal_the_gradient(count):
    with pm.Model() as model:
        pm.StudentT("x", nu=3, mu=[1, 2, 3], sigma=[1, 10, 0.1])
    compiled, scales = compile_model(model), np.array([1, 10, 0.1])
    points = np.random.default_rng(0).normal([1, 2, 3], scales, (count, 3))
    right = Density(compiled).gradient(points, scales)
    found = Density(replace(compiled, gradient=None)).gradient(points, scales)
    np.testing.assert_allclose(found, right, atol=1e-5)


def test_a_complex_modulus_keeps_its_imaginary_part():
    with pm.Model() as model:
        pm.Deterministic("size", abs(pm.Normal("x") + 4j))
    compiled = compile_model(model)
    assert in_numpy(compiled) and Density(compiled).parameters(np.array([3.0]))["size"] == 5


def median(x):
    return pt.median(x)


def branch(x):
    return pytensor.ifelse(x[0] > 0, x[1] ** 2, x[2])


def mask(x):
    return x[x > 0].sum()


def sparse_product(x):
    from pytensor import sparse
    from scipy.sparse import csr_matrix

    return sparse.structured_dot(csr_matrix(np.triu(MATRIX)), x[:, None]).sum()


def scanned(x):
    def step(now, before):
        return pm.logp(pm.Normal.dist(before, pt.exp(now)), now)

    return pytensor.scan(step, [x[1:], x[:-1]], return_updates=False).sum()


@pytest.mark.parametrize("term", [median, branch, mask, sparse_product, scanned])
def test_what_cannot_be_translated_goes_to_pymc(term):
    with pm.Model() as model:
        pm.Potential("term", term(pm.Normal("x", shape=3)))
    with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):  # Only to save time.
        assert_equals_pymc(model, Density(pickle.loads(pickle.dumps(compile_model(model)))))


def test_a_wrong_translation_is_caught(monkeypatch):
    monkeypatch.setitem(translate._SCALAR_FUNCTIONS, pytensor.scalar.Clip, np.clip)
    with pm.Model() as model:
        pm.Normal("y", pt.clip(0.1, pm.Normal("low"), -0.5), observed=1.0)
    with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
        compiled = compile_model(model)
        assert not isinstance(compiled.logp, NumpyProgram)
        assert isinstance(compiled.parameters, NumpyProgram)
        assert_equals_pymc(model, Density(compiled))


@pytest.mark.parametrize("run", [1, 20])
def test_one_program_serves_every_shape_without_pytensor(run):
    rng = np.random.default_rng(0)

    def table(rows, columns, groups):
        return {
            "X": rng.normal(size=(rows, columns)),
            "group": rng.integers(groups, size=rows).repeat(run)[:rows],
            "levels": np.zeros(groups),
            "y": rng.normal(size=rows),
        }

    with pm.Model() as model:
        x, group, levels, y = (pm.Data(*item) for item in table(5, 2, 3).items())
        beta, effects = pm.Normal("beta", shape=x.shape[1]), pm.Normal("e", shape=levels.shape)
        pm.Normal("seen", x @ beta + effects[group], observed=y)
    compiled, data = compile_model(model), table(400, 30, 70)
    assert b"pytensor" not in pickle.dumps(compiled)
    density = Density(compiled, data)
    points = rng.normal(size=(40, 100))
    design = np.hstack([data["X"], np.eye(70)[data["group"]]])
    expected = (data["y"] - points @ design.T) @ design - points
    assert density.gradient(points) == pytest.approx(expected)
    assert density.logp_and_gradient(points[0])[1] == pytest.approx(expected[0])


def test_a_sum_too_long_for_pytensors_interpreter_is_still_translated():
    with pm.Model() as model:
        x = pm.Normal("x")
        pm.Potential("waves", pt.add(*(pt.sin(k * x) for k in range(1, 41))))
    compiled = compile_model(model, for_nuts=False)
    assert isinstance(compiled.logp, NumpyProgram) and isinstance(compiled.gradient, NumpyProgram)
