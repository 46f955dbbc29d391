import html
import re

import pytest

import kmexp as api
from kmexp.ui.common.text import literal
from tests.helpers import import_text, opened
from tests.segments.imports import SHOP_CSV, start_with

pytestmark = pytest.mark.slow  # a report draws several charts

FEES = "fee<b>,plan\n" + "\n".join(f"{20 + 70 * (row // 60) + row / 100},{'ab'[row % 2]}" for row in range(120))


def report_of(segments, folder):
    """The page's HTML, without its scripts."""
    segments.export(folder / "report.html")
    return re.sub(r"<script.*?</script>", "", (folder / "report.html").read_text("utf-8"), flags=re.DOTALL)


@pytest.mark.parametrize("k", [None, 5], ids=["k was suggested", "k was given"])
def test_the_report_has_every_sentence_of_the_page_on_the_choice_of_k(tmp_path, k):
    shop = start_with(SHOP_CSV, "shop")
    form = f"dataset={shop.id}&features=rfm&max_k=4" + (f"&k={k}" if k else "")
    page = opened("Segments", made=form, view="Choosing k")
    tab = next(tab for tab in page.tabs if tab.label == "Choosing k")
    lines = [line for element in (*tab.markdown, *tab.caption) for line in element.value.splitlines()]
    report = html.unescape(report_of(api.segment("shop", k=k, max_k=4), tmp_path))
    assert len(lines) == 2
    assert [line for line in lines if line.strip() not in literal(report)] == []


def test_the_report_gives_the_reason_for_the_suggested_k(tmp_path):
    start_with(FEES, "fees")
    segments = api.segment("fees", max_k=3)
    assert segments.advice in report_of(segments, tmp_path)


def test_the_report_says_when_its_k_is_not_the_suggested_one(tmp_path):
    start_with(FEES, "fees")
    report = report_of(api.segment("fees", k=3, max_k=3), tmp_path)
    assert "This report uses k = 3, where kmexp would suggest 2." in report


def test_too_few_rows_to_compare_values_of_k_still_give_a_report(tmp_path):
    import_text("x\n1.5\n2.5\n9.5", "three")
    assert "3 rows in 2 segments" in report_of(api.segment("three", k=2), tmp_path)


def test_the_report_of_a_plain_table_has_rules_and_columns_and_no_periods(tmp_path):
    start_with(FEES, "fees")
    report = report_of(api.segment("fees", k=2, max_k=2), tmp_path)
    assert "The rules give the same segment" in report
    assert "defined by fee&lt;b&gt;." in report
    assert re.findall("period|filter|movement", report.lower()) == []
