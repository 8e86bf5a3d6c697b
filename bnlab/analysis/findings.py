"""What any study's results say, in sentences."""

from bnlab.analysis.leaders import leaders
from bnlab.study.results import Results, checked
from bnlab.study.results.caveats import caveats_of


def findings(results: Results) -> list[str]:
    """The caveats, and who leads on each main metric."""
    return caveats(results) + leaders(results)


def caveats(results: Results) -> list[str]:
    """What a reader must know before trusting any figure: failures, and few replicates."""
    return caveats_of(checked(results).runs)
