from itertools import pairwise

import geopandas as gpd
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from tests.roads.drawing import CORNER, SHEET, layer
from tripshed.core.errors import InputError
from tripshed.io.roads import read_roads

A, B, C, D = (0, 0), (100, 0), (200, 0), (300, 0)
CHAIN = [A, B], [B, C], [C, D]
EAST_WEST_BOTH = {(A, B), (C, B), (C, D), (D, C)}
ALL_WAYS = EAST_WEST_BOTH | {(B, A), (B, C)}


def moves(roads):
    """Return the start and end of each directed edge, in metres on the sheet."""
    metres = np.column_stack(SHEET.to_metres(*roads.nodes.to_numpy().T)) - CORNER
    places = [tuple(point) for point in np.rint(metres).astype(int).tolist()]
    return {(places[a], places[b]) for a, b in roads.edges[["from_node", "to_node"]].to_numpy()}


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("oneway", ["yes", "-1", None]),
        ("oneway", ["F", "T", "B"]),
        ("ONE_WAY", ["FT", "TF", " "]),
        ("DIR_TRAVEL", ["f", "t", "b"]),
        ("Dir", [1.0, -1.0, 0.0]),
    ],
)
def test_direction_codes(column, values):
    roads = read_roads(layer(*CHAIN, **{column: values}))
    assert moves(roads) == EAST_WEST_BOTH
    assert (roads.account["directions_from"], roads.account["one_way"]) == (column, 2)


@pytest.mark.parametrize("flags", [{"Two Way": [0, 0, 1]}, {"oneway": [True, True, False]}])
def test_flags(flags):
    assert moves(read_roads(layer([A, B], [C, B], [C, D], **flags))) == EAST_WEST_BOTH


def test_unclear_codes_are_two_way_until_they_are_explained():
    drawn = layer(*CHAIN, TrafDir=["W", "A", "T"])
    unclear = read_roads(drawn)
    assert moves(unclear) == ALL_WAYS
    assert 'oneway="TrafDir:A,B"' in unclear.account["notes"][0]
    assert moves(read_roads(drawn, oneway="trafdir:W,A")) == EAST_WEST_BOTH
    for wrong, message in {"TrafDir": "not clear", "typo": "no column typo"}.items():
        with pytest.raises(InputError, match=message):
            read_roads(drawn, oneway=wrong)


def test_roads_that_state_no_direction_are_two_way():
    compass = read_roads(layer(*CHAIN, dir=["N", "S", "W"], u=[1, 2, 3], v=[2, 3, 4]))
    assert (moves(compass), compass.account["notes"]) == (ALL_WAYS, [])
    assert moves(read_roads(layer(*CHAIN, oneway=["yes"] * 3), oneway="none")) == ALL_WAYS


def test_motorways_and_roundabouts_are_one_way_unless_tagged_otherwise():
    tags = {
        "highway": ["motorway", "primary", "motorway"],
        "junction": [None, "roundabout", None],
        "oneway": [None, None, "no"],
    }
    assert moves(read_roads(layer([A, B], [C, B], [C, D], **tags))) == EAST_WEST_BOTH


def test_a_row_for_each_direction_keeps_its_own_speed_limit_and_shares_its_name():
    own = {"u": [1, 2, 2], "v": [2, 1, 3], "name": [None, "Elm", "Oak"]}
    roads = read_roads(layer([A, B], [B, A], [B, C], **own, maxspeed=["30 mph", "40", "none"]))
    assert moves(roads) == {(A, B), (B, A), (B, C)}
    assert roads.links["name"].tolist() == ["Elm", "Oak"]
    assert roads.edges["name"].tolist() == ["Elm", "Elm", "Oak"]
    assert roads.edges["speed_limit_kph"].tolist() == pytest.approx(
        [48.28, 40, np.nan], abs=0.01, nan_ok=True
    )


def test_a_near_miss_cuts_a_road_without_losing_its_direction_or_name():
    roads = read_roads(layer([C, A], [(100, 100), (100, 1)], oneway=[1, 0], name=["a", "b"]))
    assert roads.edges["name"].value_counts().to_dict() == {"a": 2, "b": 2}
    graph = nx.DiGraph(list(moves(roads)))
    assert nx.has_path(graph, C, (100, 100))
    assert not nx.has_path(graph, A, C)


def test_the_parts_of_a_one_way_line_are_not_turned_round():
    drawn = layer("MULTILINESTRING ((200 0, 100 0), (100 0, 0 0))", oneway=["yes"])
    assert moves(read_roads(drawn)) == {(C, A)}


def test_lines_with_node_ids_cross_as_overpasses():
    crossing = [A, B, C], [(100, -100), B, (100, 100)]
    assert len(read_roads(layer(*crossing)).links) == 4
    assert len(read_roads(layer(*crossing, from_node=[1, 3], to_node=[2, 4])).links) == 2


def test_the_two_directions_of_a_loop():
    loop = [A, B, (100, 100), A]
    assert len(read_roads(layer(loop, loop, oneway=[1, 1])).edges) == 1
    assert len(read_roads(layer(loop, loop[::-1], oneway=[1, 1])).edges) == 2


STEP = st.sampled_from([(100, 0), (-100, 0), (0, 100), (0, -100)])


@given(st.lists(st.tuples(st.lists(STEP, min_size=1, max_size=5), st.integers(-1, 1)), min_size=1))
def test_the_edges_allow_exactly_the_steps_that_the_rows_do(walks):
    lines = [list(map(tuple, np.cumsum([A, *steps], axis=0).tolist())) for steps, _ in walks]
    codes = [code for _, code in walks]
    allowed = set()
    for line, code in zip(lines, codes, strict=True):
        allowed |= set(pairwise(line)) if code >= 0 else set()
        allowed |= set(pairwise(line[::-1])) if code <= 0 else set()
    roads = read_roads(layer(*lines, oneway=codes))
    drawn = roads.segments.to_crs(SHEET.epsg).translate(-CORNER[0], -CORNER[1])
    found = set()
    for edge in roads.edges.itertuples():
        points = np.rint(shapely.get_coordinates(drawn[edge.segment])).tolist()
        points = list(map(tuple, points[:: -1 if edge.reversed else 1]))
        found |= set(pairwise(points))
    assert found == allowed


def test_the_true_route_in_seattle_can_be_driven(real_data):
    roads = read_roads(real_data / "seattle" / "roads.zip")
    route = pd.read_csv(real_data / "seattle" / "ground_truth_route.txt", sep="\t")
    drawn = gpd.read_file(real_data / "seattle" / "roads.zip").set_index("Edge ID").geometry
    graph = nx.DiGraph()
    for edge in roads.edges.sort_values("length_m", ascending=False).itertuples():
        graph.add_edge(edge.from_node, edge.to_node, length=edge.length_m)
    nodes = shapely.STRtree(shapely.points(roads.nodes.to_numpy()))
    stops = []
    for edge_id, as_drawn in route.to_numpy():
        ends = shapely.get_point(drawn[str(edge_id)], [0, -1] if as_drawn else [-1, 0])
        stops += nodes.nearest(ends).tolist()
    legs = pairwise(stops)
    driven_m = sum(nx.shortest_path_length(graph, *leg, weight="length") for leg in legs)
    assert driven_m == pytest.approx(80_200, rel=0.005)
    assert roads.account["one_way"] > 1_000
