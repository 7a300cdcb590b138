"""Reading a recipe: from a TOML file and those that it extends, or from a model's card, with overrides."""

import tomllib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from LungNoduleSegLib import InputError
from LungNoduleSegLib.inference.model_folder import Card
from LungNoduleSegLib.records import from_mapping

from .recipe import Recipe

RECIPES = Path(__file__).with_name("recipes")

_FINE_TUNING_STEPS = 1000
_FINE_TUNING_RATE_SHARE = 0.1


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(RECIPES.glob("*.toml"))}


def read_recipe(name_or_path: str, overrides: list[str] | None = None) -> Recipe:
    """Read a shipped recipe by name, or any by path. An override is a line of TOML, such as "schedule.batch=8"."""
    path = _find(name_or_path, Path())
    try:
        return _overridden(_read(path, ()), overrides)
    except ValueError as error:
        raise InputError(f"The recipe {path.name} cannot be used: {error}.") from error


def fine_tuning_recipe(card: Card, overrides: list[str] | None = None) -> Recipe:
    """A model's own recipe, shorter and at a lower rate. It outlines masses itself, since it may be tuned on them."""
    decision = asdict(replace(card.decision, hand_over_masses=False))
    table = asdict(card)["recipe"] | {"name": f"{card.name}-tuned", "decision": decision}
    try:
        schedule = from_mapping(Recipe, table).schedule
        rate = _FINE_TUNING_RATE_SHARE * schedule.learning_rate
        shorter = {"steps": _FINE_TUNING_STEPS, "validate_every": _FINE_TUNING_STEPS // 10, "learning_rate": rate}
        _merge(table, {"schedule": shorter, "data": {"folds": 0}})
        return _overridden(table, overrides)
    except ValueError as error:
        raise InputError(f"The recipe of the model {card.name!r} cannot be used: {error}.") from error


def _find(name_or_path: str, folder: Path) -> Path:
    path = shipped_recipes().get(name_or_path, folder / name_or_path)
    if not path.is_file():
        raise InputError(f"There is no recipe {name_or_path!r}; give a file or one of {', '.join(shipped_recipes())}.")
    return path.resolve()


def _read(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    """A file's keys over those of the recipe that its `extends` names: a shipped one, or a file relative to it."""
    if path in children:
        raise InputError(f"{path.name} extends itself")
    own = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    if "extends" not in own:
        return own
    table = _read(_find(str(own.pop("extends")), path.parent), (*children, path))
    _merge(table, own)
    return table


def _overridden(table: dict[str, Any], overrides: list[str] | None) -> Recipe:
    for override in overrides or ():
        _merge(table, tomllib.loads(override))
    return from_mapping(Recipe, table)


def _merge(table: dict[str, Any], changes: dict[str, Any]) -> None:
    """A table that names an architecture replaces the network whole, since arguments do not carry over."""
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(table.get(key), dict) and "architecture" not in value:
            _merge(table[key], value)
        else:
            table[key] = value
