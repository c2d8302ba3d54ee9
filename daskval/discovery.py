"""Finds what a package's files define, so that a new algorithm or criterion is one new file and nothing else."""

import pkgutil
from importlib import import_module
from typing import Any


def defined_in(package: str, kind: type) -> dict[str, Any]:
    """The instances of `kind` at the top level of the package's modules, by their `name`, in alphabetical order."""
    modules = (
        import_module(f"{package}.{each.name}") for each in pkgutil.iter_modules(import_module(package).__path__)
    )
    found: list[Any] = [value for module in modules for value in vars(module).values() if isinstance(value, kind)]
    return {each.name: each for each in sorted(found, key=lambda each: each.name)}
