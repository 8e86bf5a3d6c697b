"""What fixes a run's seeds, and what names its stored row.

A key holds all that a row depends on, so a row is served only to the learner that made it. Our own
code counts by revision numbers and not by its text, so that an upgrade keeps what is still true.
`tests/released` holds each revision to its output.
"""

import platform

import numpy as np

from bnlab.core.compiling import source_digest
from bnlab.core.plugins import digest

RUNNING_REVISION = 1  # of what surrounds a source and a learner: knowledge, hiding, held-out cases
_NUMPY = ".".join(np.__version__.split(".")[:2])


def seeds(stream: str, replicate: int) -> tuple[int, int]:
    """The seeds of a data set and of its learners. Any library takes 31 bits."""
    bits = int(digest(stream, replicate), 16)
    return bits % 2**31, (bits >> 64) % 2**31


def code_version() -> str:
    """What a worker must share with the process that plans the study."""
    python = ".".join(platform.python_version_tuple()[:2])
    return f"Python {python}, numpy {_NUMPY} and bnlab's code {source_digest('.')}"
