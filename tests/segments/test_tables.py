import io
from datetime import date
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from kmexp.base.errors import InputError
from kmexp.datasets import library
from kmexp.datasets.scope import Scope
from kmexp.reports.files import table_bytes
from kmexp.segments.applying import apply_segmentation
from kmexp.segments.columns import columns_of
from kmexp.segments.model import from_json
from kmexp.segments.preparing import prepare
from kmexp.segments.recipe import Recipe
from kmexp.segments.segmenting import fit_segments
from kmexp.segments.tables import centres_table, kinds_table, rows_table
from kmexp.segments.tails import log_unit_of
from tests.helpers import import_text
from tests.segments.customer_tables import customer_table
from tests.segments.imports import start_with

MEMBERS = """member,plan,last_order_date,zip,spend,visits,region,label
007,basic,2024-03-01,02134,10.5,1,1,a
008,basic,2024-03-03,02134,,2,2,a
009,,2024-03-05,10001,12.5,3,3,a
010,pro,2024-06-28,10001,90.5,22,1,b
011,pro,,94110,92.5,20,2,b
012,team,2024-06-30,94110,94.5,,3,b
"""


def segment(table, k=2, **choices):
    content = table if isinstance(table, str) else table.to_csv(index=False)
    recipe = Recipe("columns", **choices)
    return fit_segments(prepare(start_with(content, "table"), recipe), recipe, k)


def test_the_export_is_the_file_with_segments_added():
    exported = rows_table(segment(MEMBERS))
    assert exported.iloc[:, :-4].to_csv(index=False, lineterminator="\n") == MEMBERS
    assert exported["segment"].tolist() == [2, 2, 2, 1, 1, 1]


def test_a_workbook_holds_dates_as_dates():
    sheet = pd.read_excel(
        io.BytesIO(table_bytes({"segments": rows_table(segment(MEMBERS))}, "xlsx")), engine="calamine"
    )
    assert sheet["last_order_date"][0] == pd.Timestamp("2024-03-01")


def test_what_was_done_with_each_column_is_told():
    segmented = segment(MEMBERS)
    done = kinds_table(segmented).set_index("column")
    assert done.index[done["use"] == "defines"].tolist() == ["last_order_date", "spend", "visits"]
    assert done["gaps_filled"].tolist() == [0, 0, 1, 0, 1, 1, 0, 0]
    assert "1 in last_order_date, 1 in spend, 1 in visits" in segmented.notes[-1]


def test_a_confident_prediction_of_a_flag_only_describes():
    rng = np.random.default_rng(0)
    churn = np.abs((rng.random(200) < 0.2) - rng.uniform(0, 0.01, 200))
    done = kinds_table(segment(pd.DataFrame({"share": rng.random(200), "churn": churn})))
    assert done["use"].tolist() == ["defines", "describes"]


def test_a_date_is_days_before_its_last_day():
    column = next(one for one in columns_of(segment(MEMBERS)) if one.kind == "date")
    assert column.last_day == date(2024, 6, 30)
    np.testing.assert_array_equal(column.values, [121, 119, 117, 2, np.nan, 0])


def _with_gaps(frame, rng):
    return frame.mask(rng.random(frame.shape) < 0.02)


THREE_GROUPS = customer_table(5, groups=3).frame
ADDITIONS = {
    "an id": lambda frame, rng: frame.assign(extra=rng.permutation(len(frame)) + 300),
    "a constant": lambda frame, rng: frame.assign(extra=7),
    "a rare flag": lambda frame, rng: frame.assign(extra=(rng.random(len(frame)) < 0.02) * 1),
    "a rare count": lambda frame, rng: frame.assign(extra=rng.poisson(3, len(frame)) * (rng.random(len(frame)) < 0.03)),
    "a mostly empty column": lambda frame, rng: frame.assign(extra=pd.Series(rng.normal(size=100))),
    "a few gaps": _with_gaps,
    "a wild value": lambda frame, rng: pd.concat([frame, frame.select_dtypes("float").head(1) * 1e6]),
}


@cache
def labels_before_any_addition():
    return segment(THREE_GROUPS, 3).labels


@pytest.mark.slow
@pytest.mark.parametrize("addition", ADDITIONS)
def test_the_segments_barely_change_by_adding(addition):
    before = labels_before_any_addition()
    changed = ADDITIONS[addition](THREE_GROUPS, np.random.default_rng(0))
    recipe = Recipe("columns")
    after = fit_segments(prepare(import_text(changed.to_csv(index=False), "changed"), recipe), recipe, 3).labels
    assert adjusted_rand_score(before, after[: len(before)]) > 0.95


TAILS = {
    "spend": (lambda rng: rng.lognormal(5, 1.2, 500), True),
    "spend with many zeros": (lambda rng: rng.lognormal(5, 1.2, 500) * (rng.random(500) < 0.4), True),
    "debts": (lambda rng: -rng.lognormal(5, 1.2, 500), True),
    "counts": (lambda rng: rng.geometric(0.3, 500), True),
    "ages": (lambda rng: rng.normal(45, 10, 500), False),
    "a far group": (lambda rng: rng.normal(5, 1, 500) + 15 * (rng.random(500) < 0.08), False),
}


@pytest.mark.parametrize("case", TAILS)
def test_only_a_long_tail_gets_a_logarithm(case):
    draw, is_long = TAILS[case]
    assert (log_unit_of(draw(np.random.default_rng(0)).astype(float)) is not None) == is_long


def test_small_far_groups_stay_apart():
    group = np.repeat(np.arange(4), [1400, 40, 40, 40])
    centres = np.array([[0, 0], [40, 30], [60, 50], [30, 60]])
    rows = centres[group] + np.random.default_rng(0).normal(size=(len(group), 2))
    assert adjusted_rand_score(segment(pd.DataFrame(rows, columns=["a", "b"]), 4).labels, group) == 1


def test_a_category_weighs_as_one_measure_and_a_rare_flag_less():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": rng.normal(size=500), "city": rng.choice(list("abcde"), 500), "rare": np.arange(500) < 5}
    )
    points = segment(frame, weights=(("city", 1), ("rare", 1))).points
    assert points[:, 1:6].var(axis=0).sum() == pytest.approx(points[:, 0].var())
    assert np.linalg.norm(points[0, 6:] - points[-1, 6:]) == pytest.approx(2)


def test_a_table_of_categories_gets_segments():
    rows = ["basic,web,monthly", "basic,web,yearly", "pro,shop,never", "team,shop,never"] * 10
    assert segment("\n".join(["plan,channel,billing", *rows])).labels[:4].tolist() in ([0, 0, 1, 1], [1, 1, 0, 0])


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        pytest.param({"kinds": (("plan", "measure"),)}, "'plan' cannot be a measure.*'basic'", id="text as a measure"),
        pytest.param({"kinds": (("spend", "date"),)}, "'spend' cannot be a date", id="numbers as dates"),
        pytest.param({"kinds": (("plan", "colour"),)}, "Unknown kind", id="an unknown kind"),
        pytest.param({"kinds": (("nothing", "flag"),)}, "Unknown column", id="an unknown column"),
        pytest.param({"weights": (("member", 1),)}, "'member' is an id", id="a weight for an id"),
    ],
)
def test_an_impossible_choice_is_refused(choices, cause):
    with pytest.raises(InputError, match=cause):
        segment(MEMBERS, **choices)


def test_a_changed_kind_decides_what_defines():
    segmented = segment(MEMBERS, kinds=(("visits", "category"), ("region", "measure")), weights=(("spend", 0),))
    assert segmented.model.columns == ["last_order_date", "region"]


def test_an_explicit_scaling_is_not_tamed():
    spend = np.r_[np.random.default_rng(0).lognormal(size=99), 1e6]
    points = segment(pd.DataFrame({"spend": spend}), scaling="standard").points
    np.testing.assert_allclose(points[:, 0], (spend - spend.mean()) / spend.std())


def test_centres_are_in_original_units():
    frame = pd.DataFrame({"spend": np.random.default_rng(0).lognormal(6, 1, 2000), "plan": ["a", "b", "b", "b"] * 500})
    centre = centres_table(segment(frame, 1, algorithm="standard", columns=("spend", "plan"))).iloc[0]
    assert centre["spend"] == pytest.approx(frame["spend"].median(), rel=0.15)
    assert centre["plan = a"] == pytest.approx(0.25)


@pytest.mark.slow
def test_a_saved_segmentation_places_each_row_as_before():
    table = customer_table(7, groups=2)
    category = next(name for name, kind in table.kinds.items() if kind == "category")
    found = segment(_with_gaps(table.frame, np.random.default_rng(0)), 4, weights=((category, 1),))
    again = import_text(rows_table(found).iloc[:, :-4].to_csv(index=False), "again")
    np.testing.assert_array_equal(
        apply_segmentation(from_json(found.model.to_json().encode()), again).labels, found.labels
    )


def test_new_data_may_have_unseen_values_and_an_empty_column():
    model = segment(MEMBERS, weights=(("plan", 1),)).model
    new = "member,plan,last_order_date,spend,visits\n1,gold,2025-01-01,,2\n2,gold,2025-05-01,,21\n"
    placed = apply_segmentation(model, import_text(new, "new"))
    assert placed.labels.tolist() == [1, 0]
    assert "'gold'" in placed.notes[-1]


def test_dates_count_from_as_of():
    model = segment(MEMBERS).model
    placed = apply_segmentation(model, library.open_dataset("table"), Scope(as_of=date(2024, 7, 10)))
    assert np.nanmin(placed.table.values[:, 0]) == 10


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match="lacks the columns 'visits'"):
        apply_segmentation(segment(MEMBERS).model, import_text(MEMBERS.replace("visits", "calls"), "other"))
