import inspect
import pickle
from dataclasses import dataclass

import pytest
from sklearn.base import clone

from tripshed.core.errors import OptionError
from tripshed.core.estimator import Estimator, parameters
from tripshed.core.options import MethodOptions, ThreadOptions, option
from tripshed.core.workers import Workers


@dataclass(frozen=True, kw_only=True)
class ToyOptions(MethodOptions):
    runs: int = option(30, "How many runs.", published=20, at_least=1)
    levels: int = option(3, "How many levels.", published=2)


@dataclass(frozen=True, kw_only=True)
class ToyParameters(ThreadOptions, ToyOptions):
    pass


class Toy(Estimator[ToyOptions]):
    """A toy."""

    @parameters(ToyParameters)
    def __init__(self, **given):
        super().__init__(**given)


def test_signature_and_help_show_each_parameter():
    runs = inspect.signature(Toy).parameters["runs"]
    assert (runs.default, runs.annotation, runs.kind) == (30, int, runs.KEYWORD_ONLY)
    assert "runs: How many runs." in Toy.__doc__


def test_published_changes_only_what_was_not_given_even_in_a_clone():
    toy = clone(Toy(runs=30)).set_params(published=True)
    assert (toy.runs, toy.levels) == (30, 2)
    assert repr(toy) == "Toy(published=True, runs=30)"
    assert Toy(**toy.get_params()).options == toy.options


def test_assigning_a_parameter_takes_effect_and_survives_pickling():
    toy = Toy()
    toy.threads = 3
    assert pickle.loads(pickle.dumps(toy)).workers.thread_count == 3


@pytest.mark.parametrize(
    ("change", "message"), [({"run": 2}, "Did you mean runs"), ({"runs": 0}, "at least 1")]
)
def test_a_refused_change_leaves_the_estimator_as_it_was(change, message):
    toy = Toy(runs=5)
    with pytest.raises(OptionError, match=message):
        toy.set_params(**change)
    assert repr(toy) == "Toy(runs=5)"


def test_an_analysis_hands_on_its_options_and_workers():
    workers = Workers(threads=1)
    toy = Toy.from_options(ToyOptions.of(published=True), workers, levels=7)
    assert (toy.runs, toy.levels) == (20, 7)
    assert toy.workers is workers
