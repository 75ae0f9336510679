"""The user's own curve, whose default priors surround a first, robust fit."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.curves import explore
from bayeswork.design import Design
from bayeswork.formulas import Curve, Prior
from bayeswork.models.families import Family
from bayeswork.models.graph import Graph
from bayeswork.models.links import IDENTITY
from bayeswork.models.parts import PRIOR_WIDTHS
from bayeswork.models.predictors.predictor import Form, Predictor
from bayeswork.models.symbolic import Tensor, pm, pt, transforms


@dataclass(frozen=True)
class CurveForm(Form):
    """Parameters whose sign is immaterial are `positive`."""

    curve: Curve
    positive: tuple[str, ...]

    def declare(self, graph: Graph) -> Tensor:
        values = {name: self._parameter(graph, name) for name in self.curve.parameters}
        return self.curve.evaluate(graph.column("x"), values, pt)

    def _parameter(self, graph: Graph, name: str) -> Tensor:
        if graph.has(name):
            return graph.parameter(name)
        centre, width, unit = (graph.number(f"{name}.{n}") for n in ("centre", "width", "unit"))
        if name in self.positive:
            return pm.Truncated(name, pm.Cauchy.dist(centre, width), lower=0)
        # Parameters that trade off as a product lie on a ridge, which is straight in their logs.
        width = transforms.mentioning(width, unit)
        return pm.Cauchy(name, centre, width, transform=transforms.Arcsinh(0, unit))


class Nonlinear(Predictor):
    form: CurveForm

    def __init__(self, design: Design, family: Family, given: Mapping[str, Prior]) -> None:
        curve = design.relation.curve
        assert curve
        self.link, self.names, self._curve = IDENTITY, curve.parameters, curve
        rows = design[design.measured]
        target = family.expected(rows)
        bounds = {name: given[name].support for name in self.names if name in given}
        guess = explore(
            curve.evaluate,
            rows.variables.numbers["x"],
            target.values,
            target.errors.mean if design.has_error_bars or not family.has_width else None,
            np.random.default_rng(0),  # The priors follow from it, and must not depend on the seed.
            names=self.names,
            bounds=bounds,
        )
        self.first_fit, self._widths = guess.solutions[0], PRIOR_WIDTHS * guess.widths
        self.form = CurveForm(curve, guess.positive)
        # A user's prior may favour another labelling of the same curve.
        twins = guess.twins if bounds else guess.twins[:0]
        self._solutions = np.array([guess.least_squares, *guess.solutions, *twins])

        self.priors = {name: given[name] for name in bounds}
        for index, name in enumerate(self.names):
            turn, centre = guess.periods.get(name, 0), self.first_fit[index]
            # Far from x = 0 a phase trades against the frequency over many periods, and stays free.
            if self._widths[index] < 30 * turn and name not in given:
                self._widths[index] = turn / 2
                self.priors[name] = Prior.of("Uniform", centre - turn / 2, centre + turn / 2)

        fitted = self.at(design, self.first_fit[None])[0]
        noise = max(
            np.nanmedian(np.abs(target.values - fitted[design.measured])),
            np.median(target.errors.mean),
        )
        # Roughly the error of the curve's mean, as a share of the curve's own spread.
        precision = noise / max(np.nanstd(fitted), noise) / np.sqrt(len(design))
        self._units = self._widths * precision / PRIOR_WIDTHS

    def data(self, rows: Design) -> Arrays:
        numbers = {"centre": self.first_fit, "width": self._widths, "unit": self._units}
        return {"x": rows.variables.numbers["x"]} | {
            f"{name}.{key}": values[index]
            for key, values in numbers.items()
            for index, name in enumerate(self.names)
        }

    def at(self, rows: Design, coordinates: Array) -> Array:
        values = dict(zip(self.names, coordinates.T[..., None], strict=True))
        with np.errstate(all="ignore"):
            return self._curve.evaluate(rows.variables.numbers["x"], values)

    def jacobian(self, rows: Design, coordinates: Array) -> Array:
        steps = np.diag(1e-4 * self._units + 1e-13 * np.abs(coordinates))
        ahead, behind = coordinates + steps, coordinates - steps
        return (self.at(rows, ahead) - self.at(rows, behind)).T / (ahead - behind).diagonal()

    def starts(self, rows: Design, rng: np.random.Generator, count: int) -> Array:
        shape = count, len(self.names)
        nudges = rng.standard_normal(shape) * 10 ** rng.uniform(-6, -2, (count, 1))
        nudges[: len(self._solutions)] = 0
        return np.resize(self._solutions, shape) + self._widths * nudges

    def least_squares(self, rows: Design) -> Array:
        return self._solutions[0]

    def free_values(self, coordinates: Array) -> Arrays:
        return dict(zip(self.names, coordinates.T, strict=True))

    def reported(self, values: Arrays) -> Arrays:
        return {name: values[name] for name in self.names}

    def stated_priors(self) -> dict[str, str]:
        stated = {}
        for name, centre, width in zip(self.names, self.first_fit, self._widths, strict=True):
            sign = ", positive" if name in self.form.positive else ""
            stated[name] = Prior.of("Cauchy", centre, width).rounded() + sign
        return stated | {
            name: f"{prior.rounded()}, one period" for name, prior in self.priors.items()
        }

    def variants(self) -> list[Predictor]:
        linear = copy(self)
        linear._units = 1e9 * self._widths
        return [linear]
