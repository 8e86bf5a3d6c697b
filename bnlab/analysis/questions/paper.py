"""Do the paper's claims hold, with the BDeu of 2005 and with the correct one?"""

import pandas as pd

from bnlab.analysis.paper_claims import SEARCHES, paper_claims
from bnlab.analysis.questions.wording import Answer, listed
from bnlab.study.results import Results

_REPLICATES = 100  # in the paper
_METRICS = ["undirected_precision", "undirected_sensitivity"]
_VERBS = {"Holds": "holds", "Fails": "fails", "Depends on pooling": "depends on pooling"}


def answer(results: Results) -> Answer:
    """The main claim comes first, then the tally of all eight, then what the scores achieve."""
    then, now = (paper_claims(results, bdeu=bdeu) for bdeu in ("bdeu_2005", "bdeu"))
    with_edges = results.summary("source").query("true_paths > 0")["source"].tolist()
    edged = results.query(f"source in {with_edges} and method in {list(SEARCHES)}")
    claims = {
        "Claim and rule": then["claim"] + "\n" + then["rule"],
        "With the BDeu of 2005": then["verdict"] + "\n" + then["evidence"],
        "With the correct BDeu": now["verdict"] + "\n" + now["evidence"],
    }
    findings = [
        _main_claim(edged, then.at[0, "verdict"], now.at[0, "verdict"]),
        _tally("the BDeu of 2005", then),
        _tally("the correct BDeu", now),
        _correction(edged),
        _at_most_cases(edged),
    ]
    return findings, {"claims": pd.DataFrame(claims)}


def _main_claim(edged: Results, then: str, now: str) -> str:
    def spans(bdeu: str) -> str:
        nine = edged.query(f"score in {[bdeu, 'bayes', 'mdl']}")
        levels = (nine.summary(by)[_METRICS] for by in ("score", "method"))
        scores, searches = (table.max() - table.min() for table in levels)
        return (
            f"{scores.iloc[0]:.2f} across scores and {searches.iloc[0]:.2f} across searches, and "
            f"sensitivity {scores.iloc[1]:.2f} and {searches.iloc[1]:.2f}"
        )

    n_sets = edged.runs["replicate"].nunique()
    quick = (
        f" This is a quick look, with {n_sets} of the paper's {_REPLICATES} data sets per group, "
        "so a verdict can be chance."
    )
    return (
        f"The paper's main claim, that the score matters more than the search, {_VERBS[then]}. "
        f"Precision spans {spans('bdeu_2005')}. With the correct BDeu the claim "
        f"{'also ' * (then == now)}{_VERBS[now]}: precision spans {spans('bdeu')}."
        f"{quick * (n_sets < _REPLICATES)}"
    )


def _tally(which: str, claims: pd.DataFrame) -> str:
    held = (claims["verdict"] == "Holds").sum()
    sentences = [f"With {which}, {held} of the paper's {len(claims)} claims hold."]
    for verdict, lead in (("Fails", "Failing"), ("Depends on pooling", "Depending on pooling")):
        if len(named := claims.loc[claims["verdict"] == verdict, "claim"]):
            sentences.append(f"{lead}: {listed(f'“{claim}”' for claim in named)}.")
    return " ".join(sentences)


def _correction(edged: Results) -> str:
    scores = edged.summary("score").set_index("score")
    precision, sensitivity = (scores[metric] for metric in _METRICS)
    return (
        f"Correcting BDeu moves its sensitivity from {sensitivity['bdeu_2005']:.2f} to "
        f"{sensitivity['bdeu']:.2f} and its precision from {precision['bdeu_2005']:.2f} to "
        f"{precision['bdeu']:.2f}. BAYES has {sensitivity['bayes']:.2f} and "
        f"{precision['bayes']:.2f}, MDL {sensitivity['mdl']:.2f} and {precision['mdl']:.2f} "
        "(counts summed over the groups with edges)."
    )


def _at_most_cases(edged: Results) -> str:
    n_cases = edged.runs["n_cases"].max()
    scores = edged.query(f"n_cases == {n_cases}").summary("score").set_index("score")
    real, found = (scores[metric] for metric in _METRICS)
    return (
        f"At {n_cases:,} cases, BAYES finds {found['bayes']:.0%} of the true edges and MDL "
        f"{found['mdl']:.0%}. Of the edges that they learn, {real['bayes']:.0%} and "
        f"{real['mdl']:.0%} are real (counts summed over searches and sizes)."
    )
