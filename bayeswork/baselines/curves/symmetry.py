"""One name for each curve, where several sets of values draw it.

A move flips signs, turns a phase or swaps terms. It is a symmetry if the linear values can then
bring the curve back exactly. Each symmetry that only renames things, and keeps the user's priors,
gives one rule. The others are separate solutions, as where a drug's rates in and out trade places.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations, islice

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.curves.descent import settle
from bayeswork.baselines.curves.problem import CurveProblem
from bayeswork.baselines.curves.roles import Role
from bayeswork.baselines.curves.waves import Phase, find_phases
from bayeswork.formulas import Prior

ZERO = -1  # In a rule, this place stands for the number zero.
_MOST_SWAPS = 400


@dataclass(frozen=True)
class Move:
    flipped: tuple[int, ...] = ()
    turned: tuple[int, ...] = ()  # By half a turn.
    swapped: tuple[tuple[int, int], ...] = ()
    refitted: tuple[tuple[int, float], ...] = ()  # Nonlinear values that follow, with their starts.


@dataclass
class Symmetries:
    """Each of the `rules` keeps its first value above its second, and has the move that mends it.

    `periods` says after how many half turns each phase repeats. `broken` moves give no rule.
    """

    problem: CurveProblem
    roles: list[Role]
    priors: Mapping[int, Prior]
    phases: dict[int, Phase] = field(default_factory=dict)
    periods: dict[int, int] = field(default_factory=dict)
    rules: dict[tuple[int, int], Move] = field(default_factory=dict)
    broken: list[Move] = field(default_factory=list)

    def __post_init__(self) -> None:
        curve = self.problem.curve
        self.phases = {j: p for p in find_phases(curve.curve) for j in curve.owned_by(p.name)}
        # Priors put no limit on what draws the same curve.
        self.problem = replace(self.problem, low=np.array(-np.inf), high=np.array(np.inf))

    def find(self, best: Array) -> None:
        """Linear values are made up, which rules out an accident such as a term of zero height."""
        problem, point = self.problem, best.copy()
        sizes = np.abs(problem.curve.linearise(best[None], problem.linear, problem.y * 0 + 1)[1][0])
        made_up = np.random.default_rng(0).uniform(0.5, 2, len(sizes))
        point[problem.linear] = made_up / np.where(sizes.any(axis=1), sizes.max(axis=1), 1)
        for j in self.phases:
            turned = [self._turned(point, j, count) for count in range(1, 9)]
            for count in np.flatnonzero(self._same(np.array(turned), point))[:1]:
                self.periods[j] = int(count) + 1
        moves = list(self._moves())
        moved = self.made(moves, point)
        for index in np.flatnonzero(self._same(moved, point)):
            move, after = moves[index], moved[index]
            if not self._renames(move, point, after):
                self.broken.append(move)
            elif rule := self._rule(move, point, after):
                self.rules.setdefault(rule, move)

    def learn(self, point: Array, twin: Array) -> None:
        """The rule between two names of a curve, if nonlinear values had to follow the move."""
        free, alike = self.problem.nonlinear, np.isclose(twin, point[:, None], rtol=1e-4, atol=0)
        flipped = tuple(j for j in free if np.isclose(twin[j], -point[j], rtol=1e-4, atol=0))
        swapped = tuple((i, j) for i, j in combinations(free, 2) if alike[i, j] and alike[j, i])
        move, others = Move(flipped, (), swapped), set(free).difference(flipped, *swapped)
        if self._renames(move, point, twin) and (rule := self._rule(move, point, twin)):
            kept = twin if _breaks(point, rule) else point
            self.rules.setdefault(rule, replace(move, refitted=tuple((j, kept[j]) for j in others)))

    def canonical(self, point: Array) -> Array:
        """The twin that keeps the rules, with each phase near zero or near the middle of x."""
        for _ in range(len(self.rules)):
            for rule, move in self.rules.items():
                if _breaks(point, rule):
                    point = self.made([move], point)[0]
        for j, count in self.periods.items():
            curve, phase, origin = self.problem.curve, self.phases[j], 0.0
            if j in self.priors:
                origin = float(np.mean(self.priors[j].bulk))
            elif not phase.is_plain or self.roles[curve.owners[j]].is_place:
                origin = phase.turned_to(curve, point[None], 0)[0, j]
            turns = np.round((origin - point[j]) / (count * self.half_turn(point, j)))
            point = self._turned(point, j, count * turns)
        return point

    def twins(self, point: Array) -> Array:
        """The other names of a curve, one of which the user's priors may favour."""
        moved = self.made(self.broken, point)
        return np.array([*map(self.canonical, moved)]).reshape(moved.shape)

    def half_turn(self, point: Array, j: int) -> float:
        curve, phase = self.problem.curve, self.phases[j]
        return float(phase.half_turns(curve, point)[curve.owned_by(phase.name).index(j)])

    def _moves(self) -> Iterator[Move]:
        """Within each level, and then for all levels at once."""
        curve, free = self.problem.curve, self.problem.nonlinear
        for scope in [*curve.levels, free]:
            owners = dict.fromkeys(curve.owners[[j for j in scope if j in free]])
            own = {k: tuple(j for j in scope if curve.owners[j] == k) for k in owners}
            flips = [
                sum(some, ()) for count in (0, 1, 2) for some in combinations(own.values(), count)
            ]
            yield from map(Move, flips[1:])
            for turned in (values for values in own.values() if values[0] in self.periods):
                yield from (Move(flipped, turned) for flipped in flips[: len(own) + 1])
            kinds = {k: (self.roles[k].powers, self.roles[k].is_place, len(own[k])) for k in own}
            pairs = [(i, j) for i, j in combinations(own, 2) if kinds[i] == kinds[j]]
            pairs.sort(key=lambda pair: not self.roles[pair[0]].is_place)
            swaps = (
                Move(swapped=tuple(p for i, j in swap for p in zip(own[i], own[j], strict=True)))
                for count in (1, 2, 3)
                for swap in combinations(pairs, count)
                if len({k for pair in swap for k in pair}) == 2 * count
            )
            yield from islice(swaps, _MOST_SWAPS)

    def _rule(self, move: Move, before: Array, after: Array) -> tuple[int, int] | None:
        """Terms come in rising order. Of the values that change sign, the first stays positive."""
        if move.swapped:
            return next((pair[::-1] for pair in move.swapped if pair[0] not in self.periods), None)
        signs = np.isclose(after, -before, rtol=1e-5, atol=0)
        flipped = [j for j in (*move.flipped, *self.problem.linear) if signs[j]]
        if any((j, ZERO) in self.rules for j in flipped):
            return None
        return next(((j, ZERO) for j in flipped if j not in self.periods), None)

    def _renames(self, move: Move, before: Array, after: Array) -> bool:
        """Terms are alike if what a swap does to the other values is the same whatever it swaps."""
        nudged = np.array([before, after])
        for first, second in move.swapped[:1] if not self.problem.curve.levels else ():
            nudged[[0, 1], [first, second]] *= 1.01
        return self._same(nudged[1:], nudged[0]).item() and self._keeps_priors(before, after)

    def _keeps_priors(self, before: Array, after: Array) -> bool:
        def keeps(j: int, prior: Prior) -> bool:
            low, high = prior.bulk
            if j in self.periods and prior.family == "Uniform":
                return high - low > 0.99 * self.periods[j] * self.half_turn(before, j) or (
                    after[j] == before[j]
                )
            alike = before[[i for i, other in self.priors.items() if other == prior]]
            alike = np.append(alike, -alike) if low == -high else alike
            return bool(np.isclose(after[j], alike, rtol=1e-5, atol=0).any())

        return all(keeps(j, prior) for j, prior in self.priors.items())

    def made(self, moves: list[Move], point: Array) -> Array:
        """The point after each move, with the linear values fitted to its old curve."""
        moved = np.tile(point, (len(moves), 1))
        for after, move in zip(moved, moves, strict=True):
            after[list(move.flipped)] *= -1
            for j in move.turned:
                after[j] += self.half_turn(point, j)
            for first, second in move.swapped:
                after[[first, second]] = point[[second, first]]
        problem = replace(self.problem, y=self.problem.curve.heights(point[None])[0])
        moved = problem.solve_linear(moved, problem.errors)
        for after, move in zip(moved, moves, strict=True):
            if starts := dict(move.refitted):
                after[list(starts)] = list(starts.values())
                rest = replace(problem, free=[*problem.linear, *starts], robust=False)
                after[:] = settle(rest, after[None])[0]
        return moved

    def _turned(self, point: Array, j: int, half_turns: float) -> Array:
        return point + half_turns * self.half_turn(point, j) * (np.arange(len(point)) == j)

    def _same(self, points: Array, point: Array) -> Array:
        heights, target = map(self.problem.curve.heights, (points, point[None]))
        tolerance = 1e-6 * np.ptp(target) + 1e-14 * np.abs(target).max()
        return np.abs(heights - target).max(axis=1) <= tolerance


def _breaks(point: Array, rule: tuple[int, int]) -> bool:
    return bool(point[rule[0]] < np.append(point, 0)[rule[1]])
