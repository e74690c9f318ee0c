"""A model's annotated class attributes, as its keyword parameters."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import field, make_dataclass
from functools import cache, cached_property
from typing import Annotated, Any

from pydantic.fields import FieldInfo

from lac_envs.modelling.errors import ModelError
from lac_envs.parameters import NO_DEFAULT, annotations_of, checked, known_keywords

_DECLARATIONS = ("states", "inputs", "observations", "metadata")
_METHODS = ("derivative", "next_state", "reference", "failed")


class Keywords:
    """Of `owner`, and of its bases below `root`."""

    def __init__(self, owner: type, root: type) -> None:
        self._name = owner.__name__
        self._annotations: dict[str, Any] = {}
        self.defaults: dict[str, Any] = {}
        annotated: dict[str, Any] = {}
        for base in reversed(owner.__mro__):
            if base not in root.__mro__:
                annotated |= annotations_of(base)
        for name, annotation in annotated.items():
            default = inspect.getattr_static(owner, name, NO_DEFAULT)
            if name in _DECLARATIONS or isinstance(default, property | cached_property):
                continue
            taken = inspect.getattr_static(root, name, None)
            if name in _METHODS or inspect.isfunction(taken) or isinstance(taken, property):
                raise ModelError(
                    f"{self._name} cannot have a parameter {name!r}: a Model has its own use for "
                    "that name. Rename it."
                )
            if isinstance(default, FieldInfo):
                annotation = Annotated[annotation, *default.metadata, None]
                is_required = default.is_required()
                default = (
                    NO_DEFAULT if is_required else default.get_default(call_default_factory=True)
                )
            self._annotations[name], self.defaults[name] = annotation, default

    def checked(self, name: str, value: Any) -> Any:
        return checked(name, self._annotations[name], value, self.defaults[name])

    def changes(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        given = known_keywords(keywords, self.defaults)
        return {name: self.checked(name, value) for name, value in given.items()}

    def values(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """Of every parameter."""
        values = self._usual | self.changes(keywords)
        missing = [name for name in self.defaults if name not in values]
        if missing:
            raise ValueError(
                f"{self._name} needs the parameter {missing[0]!r}, which has no default"
            )
        return values

    @cached_property
    def _usual(self) -> dict[str, Any]:
        return {
            name: None if default is None else self.checked(name, default)
            for name, default in self.defaults.items()
            if default is not NO_DEFAULT
        }

    def record(self, model: Any) -> Any:
        return self._record_type(**{name: getattr(model, name) for name in self.defaults})

    @cached_property
    def _record_type(self) -> type:
        fields = [
            (
                name,
                Any,
                field(default=default) if isinstance(default, int | float | str) else field(),
            )
            for name, default in self.defaults.items()
        ]
        return make_dataclass(self._name, fields, frozen=True, kw_only=True)


keywords_of: Callable[[type, type], Keywords] = cache(Keywords)
