"""`mean`: one quantity from measurements of unequal quality, with or without a prior."""

from bayeswork.analyses.fit.after.requests import with_row_names
from bayeswork.analyses.mean.measurements import Measurements, NormalPrior
from bayeswork.analyses.mean.result import MeanResult
from bayeswork.analyses.sentinels import drop_sentinels
from bayeswork.design.computed import with_errors
from bayeswork.errors import InputError, check_seed, finite_number, flag
from bayeswork.records import Option
from bayeswork.tables import Source, choose_y, read_table, select

__all__ = ["MeanResult", "mean"]


def mean(
    table: Source,
    *,
    y: str | int | None = None,
    yerr: str | int | None = None,
    noise_sd: float | None = None,
    group: str | int | None = None,
    label: str | int | None = None,
    prior_mean: float | None = None,
    prior_sd: float | None = None,
    keep_wild: bool = False,
    check: bool = True,
    seed: int = 0,
) -> MeanResult:
    """Estimate the mean that all rows of `y` measure, and say which estimator to use.

    The noise is an error bar a row (`yerr`), one `noise_sd` for all rows, or else fitted, for each
    `group` on its own. `prior_mean` and `prior_sd` give a normal prior, and so the MMSE estimate.
    `label` is a column that names the rows. Codes such as -999 are dropped unless `keep_wild`.
    `check=False` skips the second sampler.
    """
    check_seed(seed)
    noise_sd = None if noise_sd is None else finite_number("The noise sd", noise_sd, positive=True)
    prior = _prior(prior_mean, prior_sd)
    if noise_sd is not None and yerr not in (None, "none"):
        raise InputError("Give error bars (--yerr) or one noise sd (--noise-sd), not both.")
    cells = with_errors(read_table(table), yerr)
    grouping = {} if group is None else {"group": cells.column(group)}
    taken = [cells.column(name) for name in (group, label) if name is not None]
    roles = choose_y(cells, y, "none" if noise_sd else yerr, taken=taken)
    least, keep_wild = 1 if noise_sd or "yerr" in roles else 3, flag("keep_wild", keep_wild)
    selection = select(cells, roles | grouping, min_rows=least)
    selection = drop_sentinels(selection, ["y"], keep_wild=keep_wild, min_rows=least)
    selection = with_row_names(selection, cells, label)
    data = Measurements.of(selection, noise_sd)
    options: dict[str, Option] = {
        "y": roles["y"],
        "yerr": roles.get("yerr", None if noise_sd else "none"),
        "noise_sd": noise_sd,
        "group": grouping.get("group"),
        "label": None if label is None else cells.column(label),
        "prior_mean": prior and prior.mean,
        "prior_sd": prior and prior.sd,
        "keep_wild": keep_wild,
        "check": bool(check),
        "seed": int(seed),
    }

    # The samplers load only now that the input has passed every check.
    from bayeswork.analyses.mean.answer import analyse

    return analyse(selection, data, prior, options)


def _prior(centre: object, sd: object) -> NormalPrior | None:
    if centre is None and sd is None:
        return None
    if centre is None or sd is None:
        raise InputError("A prior needs both --prior-mean and --prior-sd.")
    return NormalPrior(
        finite_number("The prior mean", centre), finite_number("The prior sd", sd, positive=True)
    )
