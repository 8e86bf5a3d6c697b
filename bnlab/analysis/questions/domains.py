"""Does the best learner depend on the source of the data?"""

import numpy as np
import pandas as pd

from bnlab.analysis.questions.wording import Answer, listed, require
from bnlab.analysis.ranking import ranking
from bnlab.study.results import Results
from bnlab.study.summary import GROUP

_F1 = "undirected_f1"


def answer(results: Results) -> Answer:
    """A setting is a domain, a level of noise and a number of cases, and has its own ranking."""
    table = _settings(results)
    require(
        table["domain"].nunique() > 1 and table["learner"].nunique() > 1,
        "two or more learners, on two or more sources with edges",
    )
    findings = [_depends(table), _safest(results, table)]
    if table["source_noise"].nunique() > 1:
        findings.append(_noise(table))
    return findings, {"settings": table}


def _settings(results: Results) -> pd.DataFrame:
    """Each setting's ranking, with how far a learner is `behind` and if it is clearly `beaten`."""
    runs = results.runs
    noise = runs.get("source_noise", pd.Series(0.0, runs.index)).fillna(0.0)
    groups = runs[GROUP].assign(source_noise=noise).drop_duplicates(GROUP)
    rankings = []
    for group in groups.to_dict("records"):
        chosen = results.query(f"source == {group['source']!r} and n_cases == {group['n_cases']}")
        ranked = ranking(chosen)
        behind = (ranked.at[0, _F1] - ranked[_F1]).clip(lower=0)
        rankings.append(ranked.assign(**group, behind=behind, beaten=ranked["best_rank"] != 1))
    table = pd.concat(rankings, ignore_index=True).query("true_paths > 0").dropna(subset=_F1)
    return table.assign(domain=table["source"].str.replace(r"\(noise=[^,]*\)$", "", regex=True))


def _depends(table: pd.DataFrame) -> str:
    beaten = table.groupby(["source_noise", "n_cases", "learner"])["beaten"].any()
    depends = beaten.groupby(["source_noise", "n_cases"]).all()
    winners = table.drop_duplicates(GROUP)["learner"]
    where = [f"{n:,} cases with noise {noise:.0%}" for noise, n in depends.index[depends]]
    which = f" That is at {listed(where)}." if where else ""
    return (
        f"{'Yes' if depends.any() else 'Not clearly'}: at {depends.sum()} of {len(depends)} "
        f"combinations of size and noise, every learner is clearly beaten in some domain.{which} "
        "“Clearly” means by a paired test, allowing for the number of tests. Learners that come "
        f"first in at least one of the {len(winners)} settings: {winners.nunique()}."
    )


def _safest(results: Results, table: pd.DataFrame) -> str:
    # A learner with no F1 in a setting is as far behind there as can be.
    behind = table.pivot(index=GROUP, columns="learner", values="behind").fillna(1.0)
    means = behind.mean().sort_values(kind="stable")
    first, second = means.index[:2]
    worst = table.loc[table.loc[table["learner"] == first, "behind"].idxmax()]
    gaps = results.contrast(first, second, metric=_F1).merge(table.drop_duplicates(GROUP), on=GROUP)
    # A domain's settings share their networks, so their errors add up. Domains are independent.
    margins = (gaps["difference_high"] - gaps["difference_low"]).fillna(np.inf) / 2
    margin = np.linalg.norm(margins.groupby(gaps["domain"]).sum()) / len(gaps)
    clear = means[second] - means[first] > margin
    lead = f"choice is {first}" if clear else f"choices are {first} and {second}"
    return (
        f"The safest single {lead}. On average the F1 of {first} is {means[first]:.3f} behind the "
        f"best, and that of {second} {means[second]:.3f}"
        f"{'' if clear else ', a difference that may be chance'}. At worst {first} is "
        f"{worst['behind']:.2f} behind ({worst['domain']}, {worst['n_cases']:,} cases, noise "
        f"{worst['source_noise']:.0%})."
    )


def _noise(table: pd.DataFrame) -> str:
    f1 = table.pivot_table(_F1, "domain", "source_noise", sort=False)
    least, most = f1.columns.min(), f1.columns.max()
    change = (f1[most] - f1[least]).dropna().sort_values(kind="stable")
    figures = ", ".join(f"{domain} {value:+z.2f}" for domain, value in change.items())
    return (
        f"Raising the share of wrong values from {least:.0%} to {most:.0%} changes F1 by "
        f"{change.min():+z.2f} to {change.max():+z.2f}. Means over learners and sizes: {figures}."
    )
