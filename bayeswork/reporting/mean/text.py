"""Which estimate of the mean to use and why, for the terminal and the top of the page."""

from bayeswork.inference.records import PosteriorRecord
from bayeswork.records import typed
from bayeswork.reporting.numbers import aligned, counted, named_rows, plain, rounded, with_error
from bayeswork.reporting.posterior.text import verdict
from bayeswork.result import Record, Result

NAMES = {"average": "plain average", "ml": "maximum likelihood", "mmse": "MMSE"}
HEADER = ("Estimator", "Estimate")
MOST_GROUP_LINES = 12


def summary(result: Result) -> list[str]:
    record = result.record
    groups = [[f"group {label}", shown(group)] for label, group in record["groups"].items()]
    if len(groups) > MOST_GROUP_LINES:
        groups[MOST_GROUP_LINES:] = [[f"{len(groups) - MOST_GROUP_LINES:,} more groups", "..."]]
    table = aligned(HEADER, [*estimator_rows(record), *groups])
    return [
        *answer(record),
        *table,
        f"{noise(record)} {prior(record)}",
        verdict(typed(record, PosteriorRecord)).text,
    ]


def shown(estimate: Record) -> str:
    return with_error(estimate["value"], estimate["se"])


def estimator_rows(record: Record) -> list[list[str]]:
    posterior = record["parameters"]["mean"]
    rows = [[NAMES[name], shown(estimate)] for name, estimate in record["estimators"].items()]
    if record["best"]["estimator"] == "posterior":
        return [*rows, ["posterior", shown(record["best"])]]
    return [*rows, ["posterior", with_error(posterior["mean"], posterior["sd"])]]


def answer(record: Record) -> list[str]:
    source = counted(record["count"] - len(record["outliers"]), "row")
    if record["groups"]:
        groups = counted(len(record["groups"]), "group")
        source += f" in {groups} of {record['input']['columns']['group']}"
    name = record["input"]["labels"]["y"]
    headline = f"The mean of {name} is {shown(record['best'])}, from {source}."
    if not (reasons := departures(record)):
        return [headline, _advice(record)]
    advice = "Use this answer, and not the estimates below, which take the input as it is."
    return [headline, " ".join([*reasons, advice])]


def departures(record: Record) -> list[str]:
    """Why the answer is none of the textbook estimates."""
    found = []
    if wild := record["outliers"]:
        found.append(f"The answer leaves out {named_rows(wild)}, far beyond all the others.")
    if excess := record["excess_scatter"]:
        found.append(
            f"The {excess['among']} differ by more than their errors allow: the errors are too "
            "small, or there is no one mean. So the answer adds a scatter of "
            f"{plain(excess['scatter'])} to each error."
        )
    if record["prior_conflict"]:
        found.append(
            f"The data lie {plain(record['prior_conflict'])} standard deviations from the prior, "
            "so one of the two is wrong. The answer rests on the data alone."
        )
    return found


def _advice(record: Record) -> str:
    match record["best"]["estimator"]:
        case "average":
            return "Use the plain average: with equal noise it is the maximum-likelihood mean."
        case "ml":
            return f"Use the maximum-likelihood mean, which weighs by precision. {_gain(record)}"
        case "mmse":
            share = record["best"]["data_share"]
            weight = (
                f"{share:.0%}"
                if 0.01 <= share <= 0.99
                else "over 99%"
                if share > 0.5
                else "under 1%"
            )
            return (
                "Use the MMSE estimate: if the prior holds, none has a smaller expected squared "
                f"error. The data carry {weight} of its weight."
            )
        case _:
            return "Use the posterior: it allows for how little is known of the noise."


def _gain(record: Record) -> str:
    average, ml = (record["estimators"][name]["se"] for name in ("average", "ml"))
    if average < 1.05 * ml:
        return "The plain average does about as well here."
    gain = f"The plain average has {plain(average / ml, 2)} times its error"
    errors = {label: group["se"] for label, group in record["groups"].items()}
    if len(errors) > 1 and min(errors.values()) < average:
        return f"{gain}, and is worse than group {min(errors, key=errors.__getitem__)} alone."
    return f"{gain}."


def noise(record: Record) -> str:
    columns, sd = record["input"]["columns"], record["noise"]["sd"]
    if "yerr" in columns:
        return f"The error bars are the column {columns['yerr']}."
    if not record["noise"]["fitted"]:
        return f"The noise sd is {sd:.15g}, as given."
    if sd is None:
        return f"The noise is fitted for each group of {columns['group']}."
    return f"The noise is fitted: its sd is {plain(sd)}."


def prior(record: Record) -> str:
    centre, sd = record["prior"]["mean"], record["prior"]["sd"]
    if record["prior"]["given"]:
        return f"The prior is Normal({centre:.15g}, {sd:.15g})."
    wide = f"Normal({rounded(centre, record['closed_form']['sd'])}, {plain(sd, 2)})"
    return f"No prior was given, so the posterior uses a wide one, {wide}."
