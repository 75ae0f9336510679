"""A posterior's record in words and table rows."""

from collections.abc import Mapping

from bayeswork.inference.records import PosteriorRecord
from bayeswork.reporting.numbers import interval, percent, spread, stated_interval
from bayeswork.reporting.page import Block, Grid, Verdict
from bayeswork.reporting.posterior.scalars import Labels
from bayeswork.wording import MISSING, counted, listed, plain, rounded

MOST_ROWS = 200


def verdict(posterior: PosteriorRecord) -> Verdict:
    if not posterior.trusted:
        return Verdict(False, f"Not trusted: {'; '.join(posterior.doubts)}.")
    if check := posterior.cross_check:
        second = "a second sampler, emcee," if check.sampler == "emcee" else check.name
        return Verdict(True, f"Trusted: the chains converged, and {second} agrees.")
    unchecked = f"No second sampler checked it: {posterior.unchecked}."
    return Verdict(True, f"Trusted on its diagnostics alone. {unchecked}")


def agreement(posterior: PosteriorRecord) -> str:
    if not (check := posterior.cross_check):
        return "not run"
    return "agrees" if check.agrees else "disagrees" if check.conclusive else "too few draws"


def parameter_grid(posterior: PosteriorRecord, labels: Labels = None) -> Grid:
    """Medians with quartiles, beside the second sampler's where it ran."""
    level = next(iter(posterior.parameters.values())).interval[0]
    header = ["Parameter", "Median", "Quartiles", f"{percent(level)} interval"]
    second = {}
    if check := posterior.cross_check:
        second = check.parameters
        header.append("emcee median" if check.sampler == "emcee" else "Second run's median")
    rows = []
    for name, summary in posterior.parameters.items():
        unit = spread(summary)
        row = [
            (labels or {}).get(name, name),
            rounded(summary.median, unit),
            interval(summary),
            stated_interval(summary),
        ]
        if second:
            row.append(rounded(second[name].median, unit) if name in second else MISSING)
        rows.append(row)
    return Grid(header, rows)


def loo_cells(posterior: PosteriorRecord) -> list[str]:
    """The leave-one-out score, and the worst Pareto k with the count of unreliable rows."""
    if not (loo := posterior.loo):
        return [MISSING, MISSING]
    limit = plain(loo.pareto_k_limit, 2)
    unreliable = f" ({counted(loo.unreliable, 'row')} > {limit})" if loo.unreliable else ""
    return [
        f"{plain(loo.elpd, 4)} ± {plain(loo.se, 2)}",
        plain(loo.worst_pareto_k, 2) + unreliable,
    ]


_METHODS = {
    "independence": "Independence Metropolis draws every move from a mixture of Student-t "
    "distributions, fitted to the modes by importance sampling, so modes are weighed by mass.",
    "nuts": "The No-U-Turn Sampler (NUTS) of nutpie is used where no mixture of Student-t "
    "distributions fits the posterior well enough to propose every move. Separate modes get "
    "separate runs, which are weighed by their evidence.",
    "gibbs": "A Gibbs sampler assigns the rows to components and proposes the components from "
    "their rows. Metropolis's rule judges each proposal by the model's own density.",
    "laplace": "On a large table, a model whose evidence is too low to matter is only "
    "approximated, by a Gaussian at its mode.",
    "hamiltonian": "Hamiltonian Monte Carlo (HMC) is used where there are many dimensions, as "
    "with the effects of groups.",
    "pymc": "The model has discrete variables, so PyMC's own compound sampler drew from it.",
}


def method_blocks(posteriors: Mapping[str, PosteriorRecord]) -> list[Block]:
    """How each posterior was searched, sampled and checked."""
    samplers = [posterior.sampler for posterior in posteriors.values()]
    methods = {sampler.method for sampler in samplers}
    used = [text for method, text in _METHODS.items() if method in methods]
    if any(sampler.climbed for sampler in samplers):
        used.insert(0, "Modes are sought by scoring many spread-out starts and climbing from some.")
    checkers = {p.cross_check.sampler for p in posteriors.values() if p.cross_check}
    if checkers - {"emcee"}:
        used.append(
            "Where there are too many dimensions for emcee, or it mixes too slowly, the check is "
            "an independent second run, from a search of its own."
        )
    if "emcee" in checkers:
        used.append(
            "emcee samples the same density by differential evolution, a fifth of its moves at "
            "full length. Its walkers start from a search of its own, never from the main draws."
        )
    if aided := [name for name, p in posteriors.items() if p.cross_check and p.cross_check.jumps]:
        used.append(
            f"Those moves alone would take too long for {listed(aided)}, so there emcee also "
            "makes jumps from a mixture fitted to its own search."
        )
    header = ["Model", "Starts (climbed)", "Modes", "Tuning draws", "Burn-in"]
    header += ["Chains × draws", "Thinning", "Check: walkers × steps", "Check: burn-in"]
    rows = []
    for (name, posterior), sampler in zip(posteriors.items(), samplers, strict=True):
        check = posterior.cross_check
        rows.append(
            [
                name + (f" ({sampler.method})" if len(methods) > 1 else ""),
                f"{sampler.starts:,} ({sampler.climbed})",
                str(sampler.modes or MISSING),
                f"{sampler.tuning_draws:,}",
                f"{sampler.burn_in:,}",
                f"{sampler.chains} × {sampler.draws:,}",
                str(sampler.thinning),
                f"{check.walkers} × {check.steps:,}" if check else MISSING,
                f"{check.burn_in:,}" if check else MISSING,
            ]
        )
    return [
        " ".join(
            ["The model is declared in PyMC, and the draws are diagnosed as in ArviZ.", *used]
        ),
        Grid(header, rows),
    ]
