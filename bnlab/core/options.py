"""The types of options, and one-line errors for values and names that do not fit."""

import functools
import inspect
import reprlib
import typing
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

T = TypeVar("T")


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool | np.bool_):
        raise ValueError(f"must be a number, not {value}")
    return value


Natural = Annotated[int, Field(ge=0), BeforeValidator(_not_a_flag)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_a_flag)]
Positive = Annotated[float, Field(ge=1e-6, le=1e6), BeforeValidator(_not_a_flag)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_a_flag)]
Seed = int | np.random.Generator | None


def check(name: str, value: Any, annotation: Any) -> Any:
    """`value` as the annotated type, or a ValueError that starts with `name`."""
    return _validate(name, value, _adapter(annotation))


def check_options(function: Callable[..., Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """Check `options` against the annotations of one of our own functions."""
    adapters = _adapters(function)
    return {name: _validate(name, value, adapters(name)) for name, value in options.items()}


def takes(*records: type) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Give a function the options of some dataclasses, so that each option is declared once.

    The function's first arguments are such records. Its callers give, in their place, the first
    field, which the records share, and any other fields by name. An option that the function
    declares itself stays its own.
    """

    def decorate(function: Callable[..., T]) -> Callable[..., T]:
        own = dict(list(inspect.signature(function).parameters.items())[len(records) :])
        fields = [list(inspect.signature(record).parameters.values()) for record in records]
        shared = {
            one.name: one.replace(kind=one.KEYWORD_ONLY) for some in fields for one in some[1:]
        }
        names = [{one.name for one in some} - own.keys() for some in fields]

        def call(first: Any, /, **options: Any) -> T:
            made = [
                record(first, **{name: options[name] for name in taken & options.keys()})
                for record, taken in zip(records, names, strict=True)
            ]
            rest = {name: options[name] for name in options if name in own or name not in shared}
            return function(*made, **rest)

        parameters = [fields[0][0], *(shared | own).values()]
        for name in ("__module__", "__name__", "__qualname__", "__doc__"):
            setattr(call, name, getattr(function, name))
        call.__annotations__ = {one.name: one.annotation for one in parameters}
        call.__dict__["__signature__"] = inspect.Signature(parameters)
        return call

    return decorate


def generator(seed: Seed) -> np.random.Generator:
    """The random stream for a user's `seed`. A Generator is used, and advanced, as it is."""
    if seed is None or isinstance(seed, np.random.Generator):
        return np.random.default_rng(seed)
    return np.random.default_rng(check("seed", seed, Natural))


def _validate(name: str, value: Any, adapter: TypeAdapter[Any]) -> Any:
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["type"] == "value_error":
            raise ValueError(f"{name}: {problem['ctx']['error']}") from None
        rule = problem["msg"].removeprefix("Input ")
        raise ValueError(f"{name}: {rule}, not {reprlib.repr(value)}") from None


@functools.cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))


@functools.cache
def _adapters(function: Callable[..., Any]) -> Callable[[str], TypeAdapter[Any]]:
    hints = typing.get_type_hints(inspect.unwrap(function), include_extras=True)
    return functools.cache(lambda name: _adapter(hints[name]))
