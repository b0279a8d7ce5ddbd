"""Writing that is whole or not at all, and that replaces only what tripshed wrote."""

import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tripshed.core.errors import OutputError
from tripshed.core.temporary import temporary_folder

SUMMARY = "summary.json"
UNFINISHED = ".tripshed-unfinished-"


@contextmanager
def whole_file(target: Path, earlier: Collection[Path]) -> Iterator[Path]:
    """Lend a path to write to, which becomes `target` if the block ends well.

    Files written beside it arrive with it, and together they take the place of the `earlier` ones.
    """
    with _workbench(target) as bench:
        draft = bench / "draft"
        draft.mkdir()
        yield draft / target.name
        _swap(draft, target.parent, earlier, bench)


@contextmanager
def whole_folder(target: Path, earlier: Collection[Path]) -> Iterator[Path]:
    """Lend a folder to write to, whose files take the place of the `earlier` ones in `target`.

    Any other file in `target` stays as it is.
    """
    with _workbench(target) as bench:
        draft = bench / "draft"
        draft.mkdir()
        yield draft
        if target.exists():
            _swap(draft, target, earlier, bench)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(target)


def check_writable(target: Path) -> None:
    """Fail now, and not after the work, if nothing can be written at `target`."""
    with _workbench(target):
        pass


@contextmanager
def _workbench(target: Path) -> Iterator[Path]:
    """Lend a hidden folder on the disk of `target`, from where a move is a single step."""
    try:
        parents = (path for path in target.absolute().parents if path.exists())
        near = target if target.is_dir() else next(parents)
        with temporary_folder(near, UNFINISHED) as bench:
            yield bench
    except OutputError:
        raise
    except OSError as error:
        # The error names a file of the user's where one could not be moved, and else a draft.
        named = (name for name in (error.filename, error.filename2) if name)
        culprit = next((name for name in named if UNFINISHED not in str(name)), target)
        raise OutputError(
            f"Cannot write {culprit}: {error.strerror or error}. Nothing was changed. "
            "Mend that, or choose another place."
        ) from error


def _swap(draft: Path, target: Path, earlier: Collection[Path], bench: Path) -> None:
    """Move the earlier files out and the new ones in, undoing it all if one move fails.

    A summary marks a finished result, so the summaries leave first and arrive last.
    """
    moves = {target / path.relative_to(draft): path for path in draft.rglob("*") if path.is_file()}
    for place in moves:
        if os.path.lexists(place) and place not in earlier:
            raise OutputError(
                f"{place} is not part of an earlier result, so tripshed will not replace it. "
                "Move it, or choose another folder."
            )
    with ExitStack() as undo:
        for number, place in enumerate(sorted(earlier, key=_arrival, reverse=True)):
            undo.callback(place.rename(bench / str(number)).rename, place)
        for place in sorted(moves, key=_arrival):
            place.parent.mkdir(parents=True, exist_ok=True)
            undo.callback(moves[place].rename(place).unlink)
        undo.pop_all()
    for folder in sorted({place.parent for place in earlier} - {target}, reverse=True):
        if not any(folder.iterdir()):
            folder.rmdir()


def _arrival(place: Path) -> tuple[bool, int]:
    return place.name == SUMMARY, -len(place.parts)
