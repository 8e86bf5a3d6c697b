"""Warning a user about some of a table's columns."""

import warnings
from collections.abc import Hashable, Iterable, Sequence

from bnlab.core.frames import DataWarning
from bnlab.core.names import listed


def named(names: Sequence[Hashable], chosen: Iterable[int]) -> str:
    """The names of the first few."""
    return listed((repr(names[i]) for i in chosen), 8)


def warn(message: str, category: type[DataWarning] = DataWarning) -> None:
    """A `DataWarning`."""
    warnings.warn(message, category, stacklevel=1)
