import inspect
from dataclasses import dataclass

import pytest

from tripshed.core.errors import OptionError, with_flags
from tripshed.core.options import AnalysisOptions, option, takes


@dataclass(frozen=True, kw_only=True)
class Example(AnalysisOptions):
    cell_m: float = option(500.0, "Side of a cell.", published=250.0, above=0, at_most=1000)
    rule: str = option("a", "Which rule.", choices=("a", "b"))
    voters: int = option(400, "Trees that vote.", published=0)


@dataclass(frozen=True)
class ExampleArguments(Example):
    trips: object


@takes(ExampleArguments)
def analyse(trips, **given) -> Example:
    """Analyse."""
    return Example.among(given)


def test_published_changes_only_what_the_user_left_unset():
    assert Example.of().cell_m == 500
    assert Example.of(published=True).cell_m == 250
    assert Example.of(published=True, cell_m=500).cell_m == 500


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"cell_m": 0}, "`cell_m` must be above 0"),
        ({"cell_m": 1001}, "`cell_m` must be at most 1000"),
        ({"cell_m": float("nan")}, "`cell_m` must be a number"),
        ({"cell_m": "500"}, "`cell_m` must be a number"),
        ({"seed": -1}, "`seed` must be at least 0"),
        ({"rule": "c"}, "`rule` must be one of a, b"),
    ],
)
def test_a_senseless_value_is_refused_by_its_keyword(given, message):
    with pytest.raises(OptionError, match=message):
        Example(**given)


def test_a_typo_is_not_swallowed():
    with pytest.raises(TypeError, match=r"no option cell_n\. Did you mean cell_m\?"):
        analyse(None, cell_n=3)


def test_options_show_in_the_signature_and_the_help():
    assert inspect.signature(analyse).parameters["cell_m"].default == 500
    assert "cell_m: Side of a cell." in analyse.__doc__


def test_a_departure_follows_published_unless_it_is_given():
    assert (analyse(None).voters, analyse(None, published=True).voters) == (400, 0)
    assert analyse(None, published=True, voters=3).voters == 3


@pytest.mark.parametrize(
    ("message", "in_python", "typed"),
    [
        ("Raise --cell-m.", "Raise `cell_m`.", "Raise --cell-m."),
        ("Use `--cell-m 250`.", "Use cell_m=250.", "Use --cell-m 250."),
        ('Use `--time-format "%d %H"`.', 'Use time_format="%d %H".', 'Use --time-format "%d %H".'),
        ("Use `--overwrite`.", "Use overwrite=True.", "Use --overwrite."),
        ("Use `--no-borrowing`.", "Use borrowing=False.", "Use --no-borrowing."),
        ("a--b.csv is empty.", "a--b.csv is empty.", "a--b.csv is empty."),
    ],
)
def test_an_error_names_keywords_in_python_and_flags_on_the_command_line(message, in_python, typed):
    error = OptionError(message)
    assert (str(error), with_flags(error.message)) == (in_python, typed)
