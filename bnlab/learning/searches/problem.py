"""What every search on a score starts from: its options, its scorer and its rules."""

import functools
from dataclasses import dataclass
from typing import Literal

from bnlab.core.options import Natural, Positive
from bnlab.learning.knowledge import Arcs, Knowledge, Tiers, compile_knowledge
from bnlab.learning.scores.by_name import Score
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.encoded import Encoded, default_score, encode
from bnlab.learning.scores.seam import Scorer, make_scorer

Cap = Natural | Literal["auto"] | None  # `max_parents`, for a search that has to choose one


@dataclass(frozen=True)
class Problem:
    """Some cases, with the options of every search on a score. `learn` describes them."""

    cases: Cases
    score: Score | None = None
    equivalent_sample_size: Positive = 1.0
    penalty: Positive = 1.0
    max_parents: Natural | None = None
    required: Arcs = None
    forbidden: Arcs = None
    tiers: Tiers = None

    @functools.cached_property
    def data(self) -> Encoded:
        """The cases as the score reads them."""
        usual = default_score(self.cases.has_measurements, self.equivalent_sample_size)
        return encode(self.cases, self.score or usual)

    def scorer(self, *, estimates: bool = False) -> Scorer:
        """The score on those cases."""
        options = self.equivalent_sample_size, self.penalty, self.max_parents
        return make_scorer(self.data, *options, estimates=estimates)

    @functools.cached_property
    def knowledge(self) -> Knowledge:
        """What the search may do."""
        known = self.required, self.forbidden, self.tiers
        return compile_knowledge(self.data, self.max_parents, *known)
