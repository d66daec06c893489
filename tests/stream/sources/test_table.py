import pytest

from echoic.blocks import Row
from echoic.errors import InputError
from echoic.formats.table import read_table


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "table.csv").write_bytes(text.encode(encoding))
    return read_table(tmp_path / "table.csv")[""]


@pytest.mark.parametrize(
    "text",
    [
        "onset_s,offset_s,label\n0.5,0.75,a\n1.25,,é\n",
        "\ufeffOnset_S;Offset_S;Label\r\n0,5;0,75;a\r\n;;\r\n1,25;;é\r\n",
        'Bird 7, day 2\n\n"","label","onset_s","offset_s"\n"1","a",0.5,0.75\n"2","é",1.25,NA\n',
        "Onset (s)\tOffset (s)\tLabel\t\n 0.5\t0.75\ta \t\n\n1.25e0\t\té",
        'sep=,\nonset_s, offset_s, label\n"0,5", "0,75", a\r"1,25", , é\r',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == [Row(0.5, 0.75, "a"), Row(1.25, None, "é")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("onset_ms,label\n1,a", "no header"),
        ("onset_s,label,label\n1,a,b", "two label columns"),
        ("onset_s,label\n2,a\n\n1,b", "row 4: the onset 1.0 comes before"),
        ("onset_s,label\n1,a\n,b", "row 3: the onset is missing"),
        ("onset_s,label\ninf,a", "row 2: the onset 'inf' is not"),
        ("onset_s,label\n1,", "row 2: the label is missing"),
        ("onset_s,label\n1,5,a", "row 2: it has more cells"),
        ("onset_s;label\n0,5;a\n1.234;b", "row 3: '1.234' has '.'"),
        ("onset_s,offset_s,label\n2,1,a", "row 2: the offset"),
        ('onset_s,label\n1,"a\n2,b\n', "unexpected end"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_thousands_are_read_where_they_are_unambiguous(tmp_path):
    for time in ("1,234.5", "1.234,5", "1\xa0234,5"):
        assert read(tmp_path, f"onset_s;label\n{time};a")[0].onset == 1234.5


def test_another_encoding_is_refused(tmp_path):
    with pytest.raises(InputError, match="save it as CSV UTF-8"):
        read(tmp_path, "onset_s,label\n1,é", "cp1252")
