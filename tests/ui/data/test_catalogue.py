"""The Data page's view of one dataset."""

from tests.helpers import import_text, opened
from tests.ui.pages import words


def test_missing_values_are_counted():
    import_text("a,b\n1,2\n3,\n5,7\n8,9", "gaps")
    missing = opened("Data", dataset="gaps").dataframe[-1].value
    assert missing.set_index("column")["missing"].to_dict() == {"a": 0, "b": 1}


def test_a_complete_dataset_gets_a_sentence_and_no_table_of_zeros(datasets):
    assert "No value is missing." in words(opened("Data", dataset="iris").markdown)
