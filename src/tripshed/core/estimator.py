"""The base of `SCMiner`, `FuzzyDBSCAN` and `DEUC`: estimators in scikit-learn's manner.

An estimator's parameters are those of its method's dataclass of options, and `threads`:

    @dataclass(frozen=True, kw_only=True)
    class _Parameters(ThreadOptions, DEUCOptions): ...

    class DEUC(Estimator[DEUCOptions]):
        @parameters(_Parameters)
        def __init__(self, **given: Any) -> None:
            super().__init__(**given)
"""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar, Concatenate, Generic, ParamSpec, Self, TypeVar, cast

from tripshed.core.errors import NotFittedError, OptionError
from tripshed.core.options import Options, did_you_mean, with_parameters
from tripshed.core.workers import Workers

P = ParamSpec("P")
OptionsT = TypeVar("OptionsT", bound=Options)


def parameters(
    group: Callable[P, Options],
) -> Callable[[Callable[..., None]], Callable[Concatenate[Any, P], None]]:
    """Give an estimator's `__init__` the keywords of a dataclass of options, with their types."""

    def decorate(constructor: Callable[..., None]) -> Callable[Concatenate[Any, P], None]:
        signature = inspect.signature(cast(type[Options], group).__init__)
        vars(constructor).update(__signature__=signature, group=group)
        return constructor

    return decorate


class Estimator(Generic[OptionsT]):
    """A method with its parameters. `fit` adds the attributes whose names end in an underscore.

    Each parameter is also an attribute. `published=True` changes only those that were not given.

    Attributes:
        options: The parameters in force, checked.
        workers: Where `fit` runs.
    """

    _group: ClassVar[type[Options]]
    options: OptionsT
    workers: Workers

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "group" in vars(cls.__init__):
            cls._group = vars(cls.__init__)["group"]
            cls.__doc__ = with_parameters(cls, cls._group)

    def __init__(self, **given: Any) -> None:
        self._given: dict[str, Any] = {}
        self.workers = Workers(quiet=True)
        self.set_params(**given)

    @classmethod
    def from_options(cls, options: Options, workers: Workers, **changes: Any) -> Self:
        """Build from those of an analysis's options that are parameters, to run on its workers."""
        shared = cls._group.declarations().keys() & options.declarations().keys()
        estimator = cls(**({name: getattr(options, name) for name in shared} | changes))
        estimator.workers = workers
        return estimator

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return every parameter as it is in force. `deep` is there for scikit-learn."""
        return {name: getattr(self.options, name) for name in self._group.declarations()}

    def set_params(self, **changes: Any) -> Self:
        """Change some parameters, and return the estimator.

        Raises:
            OptionError: A name is unknown, or a value is out of range. Nothing is changed then.
        """
        known = self._group.declarations()
        for name in changes.keys() - known.keys():
            hint = did_you_mean(name, known)
            raise OptionError(f"{type(self).__name__} has no parameter {name}.{hint}")
        self.options = cast(OptionsT, self._group.of(**(self._given | changes)))
        self._given = self._given | changes
        vars(self).update(self.get_params())
        if "threads" in changes:
            self.workers = Workers(threads=changes["threads"], quiet=True)
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._group.declarations():
            self.set_params(**{name: value})
        else:
            super().__setattr__(name, value)

    def __sklearn_clone__(self) -> Self:
        """Return an unfitted copy, in which `published` still governs what was not given."""
        return type(self)(**self._given)

    def __repr__(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in sorted(self._given.items()))
        return f"{type(self).__name__}({given})"

    def _require_fitted(self) -> None:
        if not hasattr(self, "labels_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
