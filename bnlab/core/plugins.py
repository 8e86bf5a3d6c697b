"""From the name of a source or learner to its function, canonical options and seeds."""

import copy
import functools
import hashlib
import inspect
import json
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from bnlab.core.names import unknown
from bnlab.core.options import Natural, Seed, check, check_options, generator

RESERVED = ("label", "hidden", "noise", "knowledge")


class Builtin(NamedTuple):
    """One of our own sources or learners.

    Raise its `revision` whenever some seed and options give another result, so that its stored
    runs are computed again. `library` is one whose version can change the results too.

    `check` takes all the options by name, and refuses combinations that cannot work. A study also
    passes a learner's `check` each source's `n_variables`. `warm_up` takes a tiny data set, and
    compiles what `function` would not.

    The rest is for learners. One with a `copy_mark` does without copied columns, and that is then
    the edge mark at a copy. One that `has_one_graph` for a table takes 0 for no seed, and never
    goes by the position of a column. `default_score` takes whether any column is continuous.
    """

    function: Callable[..., Any]
    revision: int
    check: Callable[..., None] | None = None
    library: str | None = None
    warm_up: Callable[[Any], None] | None = None
    copy_mark: int | None = None
    has_one_graph: bool = False
    default_score: Callable[[bool], str] | None = None


@dataclass(frozen=True)
class Plugin:
    """A source or learner with checked options. `defaults` are those of its signature.

    In a study, a user's function has `versions`: a hash of each thing that its results rest on.
    The options named in `around` are applied by bnlab, and never reach the function.
    """

    name: str
    function: Callable[..., Any]
    options: dict[str, Any]
    defaults: dict[str, Any]
    builtin: Builtin | None
    versions: dict[str, str] = field(default_factory=dict)
    around: tuple[str, ...] = ()

    @property
    def settings(self) -> dict[str, Any]:
        """Every option, given or not."""
        return self.defaults | self.options

    def canonical(self) -> dict[str, Any]:
        """The options that differ from their defaults, as plain data. 1 is not 1.0."""
        given = {name: plain(value, name) for name, value in self.options.items()}
        return {
            name: value
            for name, value in sorted(given.items())
            if name not in self.defaults or digest(value) != digest(self.defaults[name])
        }

    def __call__(self, first: Any, seed: Seed) -> Any:
        options = {name: one for name, one in self.options.items() if name not in self.around}
        options = options if self.builtin else copy.deepcopy(options)
        return self.function(first, seed=whole_seed(seed), **options)


def bind(
    target: Any,
    options: Mapping[str, Any],
    builtins: Mapping[str, Builtin],
    what: str,
    kept: Sequence[str],
) -> Plugin:
    """Resolve a built-in name, a callable or `"package.module:function"`, and check its options.

    `kept` are the options that the caller has kept for itself, which a user may have meant.
    """
    if isinstance(target, str) and target in builtins:
        builtin = builtins[target]
        function = builtin.function
        defaults = _check_names(signature_of(builtin), target, options, kept, builtins)
        plugin = Plugin(target, function, check_options(function, options), defaults, builtin)
        if builtin.check:
            builtin.check(**plugin.settings)
        return plugin
    function = _resolve(target, builtins, what)
    name = function_name(function)
    defaults = _check_names(inspect.signature(function), name, options, kept, {})
    return Plugin(name, function, dict(options), defaults, None)


def parameters_of(
    target: Any, builtins: Mapping[str, Builtin], what: str
) -> list[inspect.Parameter]:
    """All but the first of the function that `target` names."""
    if isinstance(target, str) and target in builtins:
        return list(signature_of(builtins[target]).parameters.values())[1:]
    return list(inspect.signature(_resolve(target, builtins, what)).parameters.values())[1:]


def _resolve(target: Any, builtins: Mapping[str, Builtin], what: str) -> Callable[..., Any]:
    if isinstance(target, str) and ":" in target:
        try:
            function = pkgutil.resolve_name(target)
        except (Exception, SystemExit) as error:  # the user's module can raise anything
            cause = f"{type(error).__name__}: {error}"
            raise ValueError(f"cannot load the {what} {target!r} ({cause})") from error
    elif callable(target):
        function = target
    else:
        raise unknown(what, target, builtins)
    if not callable(function):
        raise ValueError(f"the {what} {target!r} is not a function")
    return function


@functools.cache
def signature_of(builtin: Builtin) -> inspect.Signature:
    """That of its function. Finding it anew would take as long as a small search."""
    return inspect.signature(builtin.function)


def whole_seed(seed: Seed) -> int:
    """The int that sources and learners get as their seed."""
    if seed is None or isinstance(seed, np.random.Generator):
        return int(generator(seed).integers(2**31))
    return check("seed", seed, Natural)


def function_name(function: Any) -> str:
    """What a user's function, partial or callable object is called in results."""
    return getattr(getattr(function, "func", function), "__name__", type(function).__name__)


@functools.singledispatch
def plain(value: Any, name: str) -> Any:
    """The value of option `name` as JSON data. `Graph` registers its own form."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, str | PurePath):
        return str(value)
    if isinstance(value, list | tuple):
        return [plain(item, name) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(item, name) for key, item in value.items()}
    raise ValueError(
        f"{name}: a study's options are numbers, text, lists and mappings, "
        f"not {type(value).__name__}"
    )


def digest(*parts: Any) -> str:
    """A hash of JSON data that is the same in every process and release."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def _check_names(
    signature: inspect.Signature,
    name: str,
    options: Mapping[str, Any],
    kept: Sequence[str],
    others: Mapping[str, Builtin],
) -> dict[str, Any]:
    """Refuse options that a function lacks, and missing ones. Return its defaults.

    The error names those of `others` that take such an option.
    """
    rest = list(signature.parameters.values())[1:]
    named = {p.name: p for p in rest if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in rest)
    if named.pop("seed", None) is None and not takes_any:
        raise ValueError(f"{name} must take a keyword argument 'seed' after its first argument")
    for option in options:
        if option in (*RESERVED, "seed"):
            raise ValueError(f"{option!r} is reserved by bnlab, and cannot be an option of {name}")
        if option not in named and not takes_any:
            owners: dict[str, list[str]] = {}
            for other, builtin in others.items():
                for its in list(signature_of(builtin).parameters)[1:]:
                    owners.setdefault(its, []).append(other)
            raise unknown(f"{name} option", option, [*named, *kept], owners)
    for option, parameter in named.items():
        if parameter.default is parameter.empty and option not in options:
            raise ValueError(f"{name} needs the option {option!r}")
    return {option: p.default for option, p in named.items() if p.default is not p.empty}
