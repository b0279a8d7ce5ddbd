import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import tripshed as ts
from tests.conftest import assert_same_result, contents


@pytest.fixture(scope="module")
def saved(town_result, tmp_path_factory):
    return town_result.save(tmp_path_factory.mktemp("saved") / "out").parent


@pytest.fixture
def earlier(saved, tmp_path):
    return Path(shutil.copytree(saved, tmp_path / "out"))


def edit_summary(folder, change):
    summary = json.loads((folder / "summary.json").read_bytes())
    change(summary)
    (folder / "summary.json").write_text(json.dumps(summary))


def test_load_returns_all_that_was_saved(town_result, saved):
    loaded = ts.load(saved)
    assert type(loaded) is ts.RunResult
    assert type(loaded.districts) is ts.DistrictResult
    assert_same_result(loaded, town_result)
    assert loaded.summary == json.loads(ts.as_json(town_result.summary))
    pd.testing.assert_frame_equal(loaded.rejected, town_result.rejected)
    pd.testing.assert_frame_equal(
        loaded.trips.to_geodataframe(), town_result.trips.to_geodataframe()
    )


def test_a_loaded_result_saves_the_same_files_again(saved, tmp_path):
    ts.load(saved).save(tmp_path / "again")
    assert contents(tmp_path / "again") == contents(saved)


def test_a_newer_format_is_refused(earlier):
    edit_summary(earlier, lambda summary: summary.update(format_version=2))
    with pytest.raises(ts.InputError, match=r"format version 2.*Upgrade"):
        ts.load(earlier)


def test_a_folder_that_is_no_result_or_lost_a_file_is_refused(earlier, tmp_path):
    with pytest.raises(ts.InputError, match="not a tripshed result"):
        ts.load(tmp_path)
    (earlier / "districts" / "cells.parquet").unlink()
    with pytest.raises(ts.InputError, match=r"cells\.parquet"):
        ts.load(earlier)


def test_an_earlier_result_is_replaced_only_when_asked(town_result, earlier):
    before = contents(earlier)
    with pytest.raises(ts.OutputError, match="overwrite=True"):
        town_result.districts.save(earlier)
    assert contents(earlier) == before


def test_overwriting_removes_the_earlier_result_and_keeps_the_users_files(town_result, earlier):
    mine = {"map.qgz": b"project", "patterns/notes.txt": b"notes"}
    for name, content in mine.items():
        (earlier / name).write_bytes(content)
    town_result.districts.save(earlier, overwrite=True)
    after = contents(earlier)
    assert mine.items() <= after.items()
    assert not {"communities", "trips.parquet", "patterns/summary.json"} & after.keys()
    assert_same_result(ts.load(earlier), town_result.districts)


@pytest.mark.parametrize("name", ["summary.json", "report.html", "districts.csv"])
def test_a_file_that_tripshed_did_not_write_is_never_replaced(town_result, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(ts.OutputError, match="another folder"):
        town_result.districts.save(tmp_path, overwrite=True)
    assert contents(tmp_path) == {name: b"{}"}


def test_an_edited_summary_cannot_reach_outside_its_folder(town_result, earlier, tmp_path):
    (tmp_path / "thesis.txt").touch()
    edit_summary(earlier, lambda summary: summary["contents"]["files"].append("../thesis.txt"))
    town_result.districts.save(earlier, overwrite=True)
    assert (tmp_path / "thesis.txt").exists()


def test_an_input_is_never_replaced(earlier):
    result = ts.find_districts(earlier / "trips.parquet", resamples=0)
    with pytest.raises(ts.OutputError, match="is an input"):
        result.save(earlier, overwrite=True)


@pytest.mark.parametrize("spelling", ["~/{}/trips.parquet", "~/{}", "~/**/{}/**/trips.parquet"])
def test_an_input_is_never_replaced_however_it_is_named(earlier, monkeypatch, spelling):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(earlier.parent))
    before = contents(earlier)
    result = ts.find_districts(spelling.format(earlier.name), resamples=0)
    with pytest.raises(ts.OutputError, match="is an input"):
        result.save(earlier, overwrite=True)
    assert contents(earlier) == before


def test_an_input_in_a_subfolder_is_never_replaced(town_result, tmp_path):
    path = tmp_path / "may" / "trips.parquet"
    ts.save_trips(town_result.trips, path)
    with pytest.raises(ts.OutputError, match="is an input"):
        ts.check_trips_output(path, tmp_path, overwrite=True)


def test_the_file_that_holds_an_input_layer_is_never_replaced(town_result, tmp_path):
    town_result.districts.save(tmp_path, format="gpkg")
    (package,) = tmp_path.glob("*.gpkg")
    result = ts.find_districts(town_result.trips, plan=package / "outlines", resamples=0)
    with pytest.raises(ts.OutputError, match="is an input"):
        result.save(tmp_path, overwrite=True)


def test_a_result_inside_the_folder_of_logs_is_no_input(earlier, tmp_path):
    (tmp_path / "log.csv").write_text("vehicle,time,lon,lat")
    ts.check_output(earlier, tmp_path, overwrite=True)
    with pytest.raises(ts.OutputError, match="is an input"):
        ts.check_output(earlier, earlier, overwrite=True)


@pytest.mark.parametrize("failing_move", [1, 20, 60])
def test_a_file_held_open_leaves_the_earlier_result(
    town_result, earlier, monkeypatch, failing_move
):
    before, rename, moves = contents(earlier), Path.rename, []

    def as_on_windows(source, target):
        moves.append(source)
        if len(moves) == failing_move:
            raise PermissionError(13, "The file is open in another program")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", as_on_windows)
    with pytest.raises(ts.OutputError, match="open in another program"):
        town_result.save(earlier, overwrite=True)
    assert contents(earlier) == before


def test_trips_replace_only_earlier_trips(town_result, town_trips, tmp_path):
    path = tmp_path / "trips.parquet"
    ts.save_trips(town_result.trips, path)
    assert len(pd.read_csv(tmp_path / "trips.rejected.csv")) == len(town_result.rejected)
    with pytest.raises(ts.OutputError, match="overwrite=True"):
        ts.save_trips(town_result.trips, path)
    ts.save_trips(ts.read_trips(town_trips, hours=(7, 9)), path, overwrite=True)
    assert list(contents(tmp_path)) == ["trips.parquet"]
    pd.DataFrame({"mine": [1]}).to_parquet(path)
    with pytest.raises(ts.OutputError, match="not written by tripshed"):
        ts.save_trips(town_result.trips, path, overwrite=True)


def test_trips_remember_their_file_in_another_working_directory(earlier, monkeypatch):
    before = contents(earlier)
    monkeypatch.chdir(earlier)
    trips = ts.read_trips(ts.read_trips("trips.parquet").select(hours=(5, 23)))
    monkeypatch.chdir(earlier.parent)
    with pytest.raises(ts.OutputError, match="is an input"):
        ts.save_trips(trips, "out/trips.parquet", overwrite=True)
    with pytest.raises(ts.OutputError, match="is an input"):
        ts.find_districts(trips, resamples=0).save("out", overwrite=True)
    assert contents(earlier) == before


@pytest.mark.parametrize(
    ("read", "file"),
    [
        (ts.read_roads, "communities/segments.parquet"),
        (ts.read_zones, "districts/outlines.parquet"),
        (ts.read_polygons, "districts/outlines.parquet"),
    ],
)
def test_layers_read_beforehand_remember_their_file(earlier, read, file):
    with pytest.raises(ts.OutputError, match="is an input"):
        ts.check_output(earlier, read(earlier / file), overwrite=True)


def test_a_plan_read_beforehand_is_kept_and_its_path_is_not_saved(
    town_result, earlier, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    plan = ts.read_polygons("out/districts/outlines.parquet")
    result = ts.find_districts(town_result.trips, plan=plan, resamples=0)
    with pytest.raises(ts.OutputError, match="is an input"):
        result.save(earlier, overwrite=True)
    result.save("new")
    assert not any(tmp_path.name.encode() in file for file in contents(Path("new")).values())


def test_only_a_loaded_result_itself_may_replace_its_folder(town_result, earlier):
    before, loaded = contents(earlier), ts.load(earlier)
    for result in (loaded.districts, ts.compare(loaded.districts, town_result.districts)):
        with pytest.raises(ts.OutputError, match="is an input"):
            result.save(earlier, overwrite=True)
    with pytest.raises(ts.OutputError, match="is an input"):
        ts.save_trips(loaded.trips, earlier / "trips.parquet", overwrite=True)
    loaded.save(earlier, overwrite=True)
    assert contents(earlier) == before


def test_trips_saved_beside_their_logs_are_no_input(town_trips, tmp_path):
    (tmp_path / "log.csv").write_text("vehicle,time,lon,lat")
    ts.check_trips_output(shutil.copy(town_trips, tmp_path), tmp_path, overwrite=True)


@pytest.mark.parametrize("locked", ["x.parquet", "x.rejected.csv"])
def test_a_locked_file_is_named_and_both_files_of_trips_stay(
    town_result, town_trips, tmp_path, monkeypatch, locked
):
    ts.save_trips(town_result.trips, tmp_path / "x.parquet")
    before, rename = contents(tmp_path), Path.rename

    def as_on_windows(source, target):
        if tmp_path / locked in (source, target):
            raise PermissionError(13, "Sharing violation", str(source), None, str(target))
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", as_on_windows)
    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.raises(ts.OutputError, match=f"{locked}: Sharing violation"):
        ts.save_trips(ts.read_trips(town_trips), tmp_path / "x.parquet", overwrite=True)
    assert contents(tmp_path) == before
