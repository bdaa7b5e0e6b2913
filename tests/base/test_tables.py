from helpers import read_csv
from hypothesis import given
from hypothesis import strategies as st

from speechleak.base.tables import read_table, write_table


@given(st.text(st.sampled_from("'=+-@\",;a1 é"), min_size=1).map(str.strip).filter(bool))
def test_any_cell_survives_a_table_and_none_starts_a_formula(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    write_table(path, ["id", "text"], [{"id": -1.5, "text": text}])
    assert read_csv(path)[0]["text"][0] not in "=+-@"
    assert read_table(path, ["text"]) == {2: {"id": "-1.5", "text": text}}
