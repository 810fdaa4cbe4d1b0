import csv
import io
import math
import re
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesmodels as bm
from bayesmodels import InputError, limits
from bayesmodels.data.factors import as_factor

CLEAN = "y,g\n1.5,a\n-2.25,a\n3,a\n1234.5,b\n0.5,b\n7,b\n"
VALUES, GROUPS = [1.5, -2.25, 3, 1234.5, 0.5, 7], list("aaabbb")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("reading") / "data"

    def read(content, numbers=("y",), labels=("g",), **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        found = bm.read(path, columns=[*numbers, *labels], **options)
        for name in labels:
            as_factor(found[name], name)
        return found

    return read


def groups(*labels):
    return "y,g\n" + "".join(f"{math.sin(i):.4f},{label}\n" for i, label in enumerate(labels))


def workbook(merged=(), **sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(content)
    return content.getvalue()


SAME = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "grouped digits": CLEAN.replace("1234.5", '"1,234.5"'),
    "continental grouping": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "spaces between digits": CLEAN.replace("1234", "1\u202f234"),
    "typeset minus": CLEAN.replace("-", "−"),
    "trailing minus": CLEAN.replace("-2.25", "2.25-"),
    "accounts": re.sub(r"([\d.]+),", r"$\1,", CLEAN).replace("-$2.25", "($2.25)"),
    "per cent": re.sub(r"(\d),", r"\1%,", CLEAN),
    "BOM before a quote": '\ufeff"y"' + CLEAN[1:],
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows": ("Größe, 1. Versuch\n" + CLEAN).replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "titles": "y\nExported; by, someone\n\nsep=,\n" + CLEAN,
    "blank rows": CLEAN.replace("a\n", "a\n\n , \n") + ",\n,\n",
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", "\u00a0\u200b\n"),
    "header in capitals": CLEAN.replace("y,g", "Y,G "),
    "joined files": CLEAN.replace("1234.5", "y,g\n1234.5"),
    "footnote": CLEAN + "\nSource: our lab\n",
    "row names": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "a cell of two lines": CLEAN.replace("\n", ",\n").replace("3,a,", '3,a,"one\ntwo"'),
    "trimmed empty cells": CLEAN.replace("y,g", "y,g,notes").replace("3,a", "3,a,late"),
}


@pytest.mark.parametrize("form", SAME)
def test_untidy_files_give_the_clean_table(read, form):
    assert read(SAME[form]).to_dict("list") == {"y": VALUES, "g": GROUPS}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_accented_names_survive(read, encoding):
    text = "größe,g\n1,Müller\n2,é\n"
    assert list(read(text.encode(encoding), ["größe"])["g"]) == ["Müller", "é"]


def test_other_encodings_can_be_named(read):
    assert list(read("y,g\n1,да\n".encode("cp1251"), encoding="cp1251")["g"]) == ["да"]


@pytest.mark.parametrize("gap", ["", " ", "NA", "n/a", "NaN", "#N/A", "#NULL!", ".", "-", "None"])
def test_missing_numbers(read, gap):
    found = read(CLEAN.replace("3,a", f"{gap},a"))["y"]
    assert found.isna().tolist() == [False, False, True, False, False, False]


def test_rows_keep_the_files_numbers(read):
    assert list(read("Title\n\ny,g\n1,a\n\n2,b\n3,b\n", skip_rows=[range(7, 8)]).index) == [4, 6]


def test_row_numbers_hold_far_into_a_file(read):
    lines = groups(*"ab" * 400).splitlines()
    lines[300], lines[700] = "", "7 kg,a"
    with pytest.raises(InputError, match="'7 kg' in row 701"):
        read("\n".join(lines))


def test_a_lone_column_is_not_split(read):
    assert list(read("score\n1,5\n2,25\n3\n", ["score"], [])["score"]) == [1.5, 2.25, 3]


DOUBTS = [
    (CLEAN.replace("3,a", "3x,a"), "'3x' in row 4.*skip_rows=.4"),
    (CLEAN.replace("3,a", "1_0,a"), "'1_0' in row 4"),
    (CLEAN.replace("3,a", "10²,a"), "'10²' in row 4"),
    (CLEAN.replace("3,a", "3%,a"), "'3%' in row 4"),
    (CLEAN.replace("-2.25", "(2.25)"), r"'\(2.25\)' in row 3.*negative_brackets"),
    (CLEAN.replace("3,a", "inf,a"), "'inf' in row 4"),
    (CLEAN.replace("3,a", '"3,5",a'), "mixes decimal marks.*'1.5' in row 2.*'3,5' in row 4"),
    (CLEAN.replace("3,a", "3,5,a"), "Row 4 has more cells"),
    (groups(*"ab" * 10) + "0.3\n", "Row 22 has fewer cells"),
    (CLEAN.replace("3,a", '3,"a'), r"quotation mark .* row 4 is not closed"),
    ('y,g\n"1,234",a\n987,b\n', "'1,234' in row 2, which could be 1234 or 1.234.*decimal="),
    ("y;g\n1.234;a\n2.500;b\n", "could be 1.234 or 1234"),
    ("y\tg\n1.234\ta\n987\tb\n", "could be 1.234 or 1234"),
    (CLEAN + "12,Total\n", "'Total' in row 8.*skip_rows=.8"),
    ("id,y,g\n1,2,a\n2,5,a\nSubtotal,7,a\n3,4,b\n4,4,b\n", "'Subtotal' in row 4"),
    ("y,g,c\n2,a,\n5,a,\n4,b,\n3.67,b,Mean:\n", "'Mean:' in row 5"),
    ("y,g\n2,a\n5,a\n4,b\n3,b\n3,b\n\n17,\n", "'17' in row 8.*the sum"),
    ("y,g\n2,a\n5,a\n4,b\n3,b\n3,b\n3,b\n3.33,\n", "'3.33' in row 8.*the mean"),
    (groups(*"aaabbb") + "-999,b\n", "'-999' in row 8.*missing=.*-999.*as_written"),
    (groups("01", "1", "2"), "'01' in row 2 and '1' in row 3.*as_written"),
    (groups("1.1", "1.10"), "'1.1' in row 2 and '1.10' in row 3"),
    (groups("no drug", "No  drug"), "spell them alike"),
    (groups("a", "a.", "b"), "spell them alike"),
    (groups(*"aaaabbbbb", "NA", "NA", "NA"), "'NA' in row 11.*missing=.*NA.*as_written"),
    (groups(*"aaaabbbbb", "None"), "'None' in row 11"),
    (groups(*"aabbcc", "NA", "NA"), "'NA' in row 8"),
    ("y,g,y\n1,a,2\n", "Columns 1 and 3 are both named 'y'"),
    ("y,gg\n1,a\n", "Did you mean 'gg'"),
    ("y,g\n", "no data below"),
    ("y,g\n,a\n", "'y' has no values"),
    ("", "is empty"),
    (b"\x89PNG\x81\x8d\xff", "an image"),
    (b"PK\x03\x04broken", "cannot be read as a workbook"),
    (b"\xd0\xcf\x11\xe0broken", "cannot be read as a workbook"),
    (b"$FL2broken", "cannot be read as an SPSS file"),
]


@pytest.mark.parametrize(("content", "message"), DOUBTS, ids=range(len(DOUBTS)))
def test_doubts_stop_with_the_row_and_the_fix(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_options_settle_doubts(read):
    grouped = 'y,g\n"1,234",a\n987,b\n'
    assert list(read(grouped, decimal=".")["y"]) == [1234, 987]
    assert list(read(grouped, decimal=",")["y"]) == [1.234, 987]
    assert list(read(CLEAN.replace("-2.25", "(2.25)"), negative_brackets=True)["y"]) == VALUES
    coded = groups(*"aaabbb") + "-999.0,b\n"
    assert math.isnan(read(coded, missing=["-999"])["y"].iloc[-1])
    assert read(coded, as_written=["y"])["y"].iloc[-1] == -999
    assert list(read(groups("01", "1"), as_written=["g"])["g"].cat.categories) == ["01", "1"]
    regions = groups(*"aaaabbbbb", "NA", "NA", "NA")
    assert read(regions, missing=["NA"])["g"].isna().sum() == 3
    assert (read(regions, as_written=["g"])["g"] == "NA").sum() == 3
    assert list(read("y|g\n1|a\n", separator="|")["y"]) == [1]


def test_another_column_can_show_the_decimal_mark(read):
    assert list(read("y;z\n1,234;0,5\n987;2\n", ["y", "z"], [])["y"]) == [1.234, 987]


@pytest.mark.parametrize("word", ["NA", "None", "-", "Total", "."])
@pytest.mark.parametrize("size", [1, 3, 9])
def test_group_sizes_never_decide_what_a_word_means(read, word, size):
    text = groups(*"aaabbb", *[word] * size)
    with pytest.raises(InputError, match="in row 8"):
        read(text)
    assert (read(text, as_written=["g"])["g"] == word).sum() == size
    assert read(text, missing={"g": [word]})["g"].isna().sum() == size


def test_none_in_lower_case_is_a_level(read):
    assert list(read(groups("none", "some"))["g"]) == ["none", "some"]


def test_large_files_read_as_small_ones(read):
    body = "1.5,a\nNA,b\n,\n-2.25,b\nNA,\n3,a\n"
    small, large = read("y,g\n" + body), read("y,g\n" + body * 40_000)
    assert len(large) == 40_000 * len(small)
    pd.testing.assert_frame_equal(large.iloc[:5], small, check_index_type=False)


@pytest.mark.parametrize("pairs", [20, 40_000])
@pytest.mark.parametrize(("early", "late"), [("1", "01"), ("1.1", "1.10"), ("True", "TRUE")])
def test_a_second_spelling_is_found_among_recurring_levels(read, early, late, pairs):
    other = "False" if early == "True" else "2"
    rows = "".join(f"{number / 7},{early}\n{number / 3},{other}\n" for number in range(pairs))
    with pytest.raises(bm.InputError, match=f"'{late}' in row {2 * pairs + 2}"):
        read(f"y,g\n{rows}0.5,{late}\n")


def test_recurring_numbers_still_need_a_certain_decimal_mark(read):
    with pytest.raises(bm.InputError, match=r"could be 1\.25 or 1250"):
        read("y;g\n" + "1.250;a\n2.500;b\n" * 10)


@pytest.mark.parametrize("rows", [2**18 - 1, 2**18])
def test_an_overlong_row_is_found_where_pandas_begins_a_new_block(read, rows):
    with pytest.raises(bm.InputError, match=f"Row {rows + 2} has more cells"):
        read("y,g\n" + "1.5,a\n" * rows + "1,5,b\n2,b\n")


@pytest.mark.parametrize("cell", ["x\n1,a,2\n3,b,4", "x" * 200_000], ids=["lines", "long"])
def test_quoted_cells_in_unused_columns(read, cell):
    assert list(read(f'y,g,c\n1,a,"{cell}"\n2,b,\n')["y"]) == [1, 2]


def test_a_count_may_equal_the_sum_of_the_others(read):
    assert len(read("y\n" + "\n".join("010010100003"), labels=())) == 12


@pytest.mark.parametrize("kind", ["dta", "por", "xport", "parquet"])
def test_typed_formats(read, tmp_path, kind):
    frame, path = pd.DataFrame({"Y": VALUES, "G": GROUPS}), tmp_path / "data"
    getattr(pyreadstat, f"write_{kind}", pd.DataFrame.to_parquet)(frame, path)
    assert read(path.read_bytes()).to_dict("list") == {"y": VALUES, "g": GROUPS}


def test_merged_labels_in_ods(read):
    def row(label, value):
        number = f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        return f"<table:table-row>{label}{number}</table:table-row>"

    text = '<table:table-cell office:value-type="string" {}><text:p>{}</text:p></table:table-cell>'
    rows = f"<table:table-row>{text.format('', 'g')}{text.format('', 'y')}</table:table-row>"
    rows += row(text.format('table:number-rows-spanned="2"', "a"), 1)
    rows += row("<table:covered-table-cell/>", 2)
    space = ' xmlns:{0}="urn:oasis:names:tc:opendocument:xmlns:{0}:1.0"'
    spaces = "".join(map(space.format, ("office", "table", "text")))
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        table = f'<table:table table:name="S">{rows}</table:table>'
        archive.writestr("content.xml", f"<office:body{spaces}>{table}</office:body>")
    assert read(content.getvalue()).to_dict("list") == {"y": [1, 2], "g": ["a", "a"]}


def test_several_files(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(CLEAN)
    found = bm.read(tmp_path / "*.csv")
    assert list(found["file"]) == ["a.csv"] * 6 + ["b.csv"] * 6
    assert list(found["y"]) == VALUES * 2
    (tmp_path / "c.csv").write_text(CLEAN.replace("y,g", "y,h"))
    with pytest.raises(InputError, match=r"'g' is in .* not in .*c\.csv"):
        bm.read(tmp_path / "*.csv")


def test_numeric_levels_are_in_numeric_order(read):
    assert list(read("y;g\n1;10\n2;0,5\n3;2\n4;2,0\n")["g"]) == [10, 0.5, 2, 2]
    long_ids = [10**20, 10**20 + 1]
    assert list(read(groups(*long_ids))["g"]) == list(map(str, long_ids))


def test_excel_with_a_title_merged_labels_and_numbers_as_text(read):
    rows = [["Study 1"], [], [None, "g", "y"], [None, "a", 1.5], [None, None, "2,5"], [None, 2, 3]]
    found = read(workbook(["B4:B5"], Notes=[["Read me"]], Data=rows))
    assert found.to_dict("list") == {"y": [1.5, 2.5, 3], "g": ["a", "a", "2"]}
    assert list(found.index) == [4, 5, 6]


def test_two_fitting_sheets_need_a_choice(read):
    content = workbook(Pilot=[["y", "g"], [1, "a"]], Main=[["y", "g"], [2, "b"]])
    with pytest.raises(InputError, match=r"'Pilot', 'Main'.*sheet="):
        read(content)
    assert [read(content, sheet=name)["y"].item() for name in ("main", "1")] == [2, 1]


def test_a_number_that_excel_made_a_date_is_refused(read):
    with pytest.raises(InputError, match=r"2024-05-01.* in row 6"):
        read(
            workbook(
                Data=[
                    ["y", "g"],
                    *([n, "a"] for n in (1, 2, 4, 9)),
                    [pd.Timestamp("2024-05-01"), "a"],
                ]
            )
        )


def test_spss_labels_and_missing_codes(read, tmp_path):
    frame = pd.DataFrame({"Y": [1.0, 2, 99, 4, 5], "g": [2.0, 1, 1, np.nan, 3]})
    labels = {"g": {1: "None", 2: "Low", 3: "High"}, "Y": {1: "disagree"}}
    path = tmp_path / "data.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges={"Y": [99]})
    found = read(path.read_bytes())
    np.testing.assert_array_equal(found["y"], [1, 2, np.nan, 4, 5])
    assert list(found["g"].cat.categories) == ["None", "Low", "High"]
    assert list(found["g"].cat.codes) == [1, 0, 0, -1, 2]
    content = path.read_bytes()
    weighted = content[:76] + b"\1" + content[77:]
    with pytest.raises(InputError, match=r"weights its cases.*unweighted="):
        read(weighted)
    assert read(weighted, unweighted=True).equals(found)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert list(bm.read("-")["y"]) == VALUES


def test_only_local_files_within_the_limit(read, monkeypatch, tmp_path):
    with pytest.raises(InputError, match="Only local files"):
        bm.read((tmp_path / "data.csv").as_uri())
    monkeypatch.setattr(limits, "FILE_BYTES", 10)
    with pytest.raises(InputError, match="exceed the limit of 10"):
        read(CLEAN)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    values=st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_written_numbers_are_read_exactly_or_not_at_all(read, values, separator, mark, quoting):
    text = io.StringIO()
    rows = [("g", "y"), *(("a;b,c", repr(value).replace(".", mark)) for value in values)]
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(rows)
    try:
        found = read(text.getvalue())
    except InputError as error:
        assert "decimal=" in str(error)
        found = read(text.getvalue(), decimal=mark)
    assert list(found["y"]) == values


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*'yg,,;\t\n\n\r" .-e%²\x00é', "1", "234", "NA", "Total"])))
def test_any_text_gives_a_table_or_a_message(read, pieces):
    try:
        assert len(read("y,g\n" + "".join(pieces)))
    except InputError as error:
        assert str(error).endswith(".")
