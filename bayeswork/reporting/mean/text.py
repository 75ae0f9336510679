"""Which estimate of the mean to use and why, for the terminal and the top of the page."""

from dataclasses import replace

from bayeswork.analyses.mean.records import MeanRecord, Value
from bayeswork.reporting.numbers import interval
from bayeswork.reporting.page import Verdict
from bayeswork.reporting.posterior import text as posterior_text
from bayeswork.wording import counted, named_rows, plain, rounded, with_error

NAMES = {"average": "plain average", "ml": "maximum likelihood", "mmse": "MMSE"}
HEADER = ("Estimator", "Estimate")


def heterogeneity(record: MeanRecord) -> list[str]:
    if not (found := record.heterogeneity):
        return []
    return [
        f"Between studies the sd is {plain(found.scatter, 2)}, and I² is {found.I2:.0%}. A new "
        f"study's true value lies in {interval(found.prediction, 'q05', 'q95')} (90%)."
    ]


def verdict(record: MeanRecord) -> Verdict:
    if failed := len(record.failed):
        record = replace(
            record, doubts=["one mean does not fit the table", *record.doubts[failed:]]
        )
    return posterior_text.verdict(record)


def shown(estimate: Value) -> str:
    return with_error(estimate.value, estimate.se)


def estimator_rows(record: MeanRecord) -> list[list[str]]:
    posterior = record.parameters["mean"]
    rows = [[NAMES[name], shown(estimate)] for name, estimate in record.estimators.items()]
    if record.best.estimator == "posterior":
        return [*rows, ["posterior", shown(record.best)]]
    return [*rows, ["posterior", with_error(posterior.median, posterior.sd)]]


def answer(record: MeanRecord) -> list[str]:
    source = counted(record.count - len(record.outliers), "row")
    if record.groups:
        source += f" in {counted(len(record.groups), 'group')} of {record.input.roles['group']}"
    headline = f"The mean of {record.input.labels['y']} is {shown(record.best)}, from {source}."
    misfits = [
        check.text + _NEXT.get(str(check.retry.get("command")), "") for check in record.failed
    ]
    if not (reasons := departures(record)):
        return [misfits[0], headline] if misfits else [headline, _advice(record)]
    advice = "The closed forms below take the input as it is."
    return [*misfits[:1], headline, " ".join([*reasons, advice])]


_NEXT = {
    "track": " `bayeswork track` follows a mean that moves.",
    "cluster": " `bayeswork cluster` separates them.",
}


def departures(record: MeanRecord) -> list[str]:
    """Why the answer is none of the textbook estimates."""
    found = []
    if rows := record.outliers:
        some = "an outlier. If it is" if len(rows) == 1 else "outliers. If they are"
        which = named_rows(rows, record.row_names)
        found.append(
            f"The answer sets aside {which} as {some} real, the plain average of all "
            f"the rows is {_with_outliers(record)}."
        )
    if excess := record.excess_scatter:
        found.append(
            f"The {excess.among} seem to differ by more than their errors allow, so the answer "
            f"includes a scatter of about {plain(excess.scatter, 2)} among them."
        )
    if record.prior_conflict:
        found.append(
            f"The data lie {plain(record.prior_conflict)} standard deviations from the prior, "
            "so one of the two is wrong. The answer rests on the data alone."
        )
    return found


def _with_outliers(record: MeanRecord) -> str:
    """Error bars that the outliers refute give the average no honest error."""
    average = record.estimators["average"]
    return shown(average) if record.noise.fitted else rounded(average.value, average.se)


def _advice(record: MeanRecord) -> str:
    match record.best.estimator:
        case "average":
            return "Use the plain average: with equal noise it is the maximum-likelihood mean."
        case "ml":
            return f"Use the maximum-likelihood mean, which weighs by precision. {_gain(record)}"
        case "mmse":
            share = record.best.data_share
            ends = "over 99%" if share > 0.5 else "under 1%"
            return (
                "Use the MMSE estimate: if the prior holds, none has a smaller expected squared "
                f"error. The data carry {f'{share:.0%}' if 0.01 <= share <= 0.99 else ends} of "
                "its weight."
            )
    if record.model in ("blind", None):
        return "Use the posterior: it allows for how little is known of the noise."
    return f"Use the posterior, of the {record.model} model. The closed forms assume plain noise."


def _gain(record: MeanRecord) -> str:
    average, ml = (record.estimators[name].se for name in ("average", "ml"))
    if average < 1.05 * ml:
        return "The plain average does about as well here."
    gain = f"The plain average has {plain(average / ml, 2)} times its error"
    errors = {label: group.se for label, group in record.groups.items()}
    if len(errors) > 1 and min(errors.values()) < average:
        return f"{gain}, and is worse than group {min(errors, key=errors.__getitem__)} alone."
    return f"{gain}."


def noise(record: MeanRecord) -> str:
    if "yerr" in record.input.columns:
        return f"The error bars are the column {record.input.roles['yerr']}."
    if not record.noise.fitted:
        return f"The noise sd is {record.noise.sd:.15g}, as given."
    if record.noise.sd is None:
        return f"The noise is fitted for each group of {record.input.roles['group']}."
    return f"The noise is fitted: the sd of all the rows is {plain(record.noise.sd)}."


def prior(record: MeanRecord) -> str:
    centre, sd = record.prior.mean, record.prior.sd
    if record.prior.given:
        return f"The prior is Normal({centre:.15g}, {sd:.15g})."
    wide = f"Normal({rounded(centre, record.best.se)}, {plain(sd, 2)})"
    return f"No prior was given, so the posterior uses a wide one, {wide}."
