import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
import xlwt

from ordermcmc.core.errors import InputError
from ordermcmc.data import limits, read_dataset
from ordermcmc.options.reading import ReadOptions


def text(table, **form):
    return table.to_csv(**{"index": False, **form})


def workbook(sheets, engine="openpyxl", **form):
    stream = io.BytesIO()
    with pd.ExcelWriter(stream, engine=engine) as writer:
        for name, sheet in sheets.items():
            sheet.to_excel(writer, sheet_name=name, index=False, **form)
    return stream.getvalue()


def old_workbook(table):
    stream, book = io.BytesIO(), xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, cells in enumerate([list(table), *table.to_numpy().tolist()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(stream)
    return stream.getvalue()


def zipped(**members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def written(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def with_line(content, place, line):
    lines = content.splitlines()
    return "\n".join([*lines[:place], line, *lines[place:]]) + "\n"


FORMS = {
    "semicolons": lambda t: text(t, sep=";"),
    "decimal commas": lambda t: text(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: text(t, decimal=","),
    "tabs": lambda t: text(t, sep="\t"),
    "pipes": lambda t: text(t, sep="|"),
    "spaces": lambda t: text(t, sep=" "),
    "aligned": lambda t: t.replace("New York", '"New York"').to_string(index=False),
    "space after comma": lambda t: text(t, quoting=1).replace(",", ", "),
    "all quoted": lambda t: text(t, quoting=1),
    "bom": lambda t: text(t, quoting=1).encode("utf-8-sig"),
    "utf-16": lambda t: text(t, sep="\t").encode("utf-16"),
    "windows-1252": lambda t: text(t).encode("cp1252"),
    "decomposed accents": lambda t: text(t).replace("ü", "u\u0308"),
    "no-break spaces": lambda t: text(t).replace(" ", "\u00a0"),
    "typographic minus": lambda t: text(t).replace("-", "−"),
    "thousands": lambda t: text(t.assign(income=t.income.map("{:,}".format))),
    "currency": lambda t: text(t.assign(income=t.income.map("${:,}".format))),
    "crlf": lambda t: text(t, lineterminator="\r\n"),
    "cr": lambda t: text(t, lineterminator="\r"),
    "no last line end": lambda t: text(t).rstrip(),
    "empty rows": lambda t: "\n" + with_line(text(t), 5, "\n  \n,,,,") + ",,,,\n\n",
    "separator at line ends": lambda t: text(t, lineterminator="\n").replace("\n", ",\n"),
    "title": lambda t: "Survey of 2024\n\n" + text(t),
    "padded title": lambda t: "Survey,,,,\n,,,,\n" + text(t),
    "title with a comma": lambda t: "Survey, 2024\n" + text(t, sep=";", decimal=","),
    "long title": lambda t: "Survey of smoking and pay in three cities\n" + text(t, sep=" "),
    "numpy header": lambda t: "# " + text(t, sep=" "),
    "units": lambda t: text(t.assign(mass=t.mass.map("{} kg".format))),
    "export details": lambda t: "Exported,2024-01-02\nBy,lab 3\n" + text(t),
    "group names": lambda t: "Person,,Measured,,\n" + text(t),
    "sep line": lambda t: "sep=;\n" + text(t, sep=";"),
    "total": lambda t: text(t) + "Total,,2800,120,160000\n",
    "total with no label": lambda t: text(t) + f",,{t.mass.sum():.1f},,{t.income.sum():.0f}\n",
    "total of one column": lambda t: text(t) + f",,,{t.score.sum()},\n",
    "total in Dutch": lambda t: text(
        pd.concat([t, t.select_dtypes("number").sum().to_frame().T.assign(smoker="Totaal")]),
        sep=";",
        decimal=",",
    ),
    "total on top": lambda t: with_line(text(t), 1, f"All,,{t.mass.sum()},{t.score.sum()},"),
    "credit": lambda t: text(t) + "Source: the 2024 survey,,,,\n",
    "count of rows": lambda t: text(t) + "(40 rows)\n",
    "DOS end of file": lambda t: text(t) + "\x1a",
    "footnote": lambda t: text(t) + "\nSource: the 2024 survey\n",
    "note with a comma": lambda t: text(t) + "Quelle: Meier, Huber und Kern (2024)\n",
    "padded notes": lambda t: text(t) + "Preliminary,,,,\nMass is in kg; pay, before tax,,,\n",
    "row of units": lambda t: with_line(text(t), 1, ",,kg,points,EUR"),
    "survey headers": lambda t: with_line(
        text(t), 1, "Do you smoke?,Where do you live?,Your mass,Rate us,Pay\n{1},{2},{3},{4},{5}"
    ),
    "joined files": lambda t: text(t[:15]) + text(t[15:]),
    "pandas index": lambda t: t.to_csv(),
    "R row names": lambda t: t.to_csv(sep=" ", quoting=2, index_label=False),
    "gzip": lambda t: gzip.compress(text(t).encode()),
    "bzip2": lambda t: bz2.compress(text(t).encode()),
    "bzip2 -1": lambda t: bz2.compress(text(t).encode(), 1),
    "zstd": lambda t: pa.compress(text(t).encode(), "zstd", asbytes=True),
    "feather": lambda t: written(t.to_feather),
    "stata 114": lambda t: written(lambda file: t.to_stata(file, write_index=False)),
    "stata 118": lambda t: written(lambda file: t.to_stata(file, write_index=False, version=118)),
    "packed parquet": lambda t: gzip.compress(t.to_parquet()),
    "xz": lambda t: lzma.compress(text(t).encode()),
    "zip": lambda t: zipped(table=text(t)),
    "parquet": lambda t: t.to_parquet(),
    "xlsx": lambda t: workbook({"data": t}),
    "ods": lambda t: workbook({"data": t}, engine="odf"),
    "xls": lambda t: old_workbook(t),
    "xlsx off the corner": lambda t: workbook({"data": t}, startrow=2, startcol=1),
    "xlsx after notes": lambda t: workbook({"notes": t[["city"]][:2], "data": t}),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_result(form, table, read, clean):
    assert read(FORMS[form](table)).fingerprint() == clean


@pytest.mark.parametrize("form", [form for form in FORMS if "total" not in form and form != "ods"])
def test_a_long_table_is_read_as_a_short_one(form, table, read):
    random = np.random.default_rng(1)
    long = table.sample(300, replace=True, random_state=1, ignore_index=True)
    long["mass"], long["visits"] = (
        random.normal(70, 9, 300).round(2),
        random.integers(900, size=300),
    )
    long = long.drop(columns="score").rename(columns={"visits": "score"})[table.columns]
    assert read(FORMS[form](long)).fingerprint() == read_dataset(long).fingerprint()


@pytest.mark.parametrize(
    ("line", "message"),
    [("1.5x,7", "'1.5x' in row 402"), ("1.5,7,3", "ragged: row 402"), ('"1.5,7', "line 402")],
)
def test_a_fault_far_down_is_named(line, message, read):
    rows = "".join(f"{n * 37 % 101 / 7:.2f},{n * n % 997}\n" for n in range(500))
    with pytest.raises(InputError, match=message):
        read(with_line("a,b\n" + rows, 401, line))


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_xport])
def test_spss_and_sas_files(write, table, tmp_path, clean):
    write(table, tmp_path / "table")
    read_back = read_dataset(tmp_path / "table").to_frame()
    pd.testing.assert_frame_equal(read_back, read_dataset(table).to_frame())


def test_value_labels_and_missing_codes_of_a_package(tmp_path):
    frame = pd.DataFrame({"party": [3, 1, 2, 9] * 5, "trust": [1, 2, 3, 4, 5] * 4})
    labels = {
        "party": {1: "Red", 2: "Green", 3: "Blue", 9: "Refused"},
        "trust": {1: "No", 5: "Yes"},
    }
    path = tmp_path / "poll.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges={"party": [9]})
    party, trust = read_dataset(path).columns
    assert (party.levels, party.values[:4].tolist()) == (("Red", "Green", "Blue"), [2, 0, 1, -1])
    assert trust.levels == ("1", "2", "3", "4", "5")


def test_a_hidden_sheet_and_a_far_format_do_not_count(table, read, clean):
    book = openpyxl.load_workbook(
        io.BytesIO(workbook({"data": table, "old": pd.concat([table] * 3)}))
    )
    book["old"].sheet_state = "hidden"
    book["data"]["XFD1048576"].number_format = "0.00"
    assert read(written(book.save)).fingerprint() == clean
    assert read(written(book.save), sheet="old").rows == 120


def test_a_point_beside_bare_hundreds_needs_the_option(read):
    content = "a\tb\n1.026\tx\n984\ty\n2.310\tx\n77\ty\n"
    with pytest.raises(InputError, match=r"'a'.*'1\.026'.*`decimal"):
        read(content)
    assert read(content, decimal="comma").columns[0].values.tolist() == [1026, 984, 2310, 77]


def test_the_clean_result_is_the_table(table, read):
    dataset = read(table)
    kinds = ["categorical", "categorical", "continuous", "scale-or-code", "continuous"]
    assert [column.kind for column in dataset.columns] == kinds
    assert dataset.to_frame().astype(str).equals(table.astype(str))
    assert (dataset.source, dataset.rows_read, dataset.warnings) == ("table.csv", 40, ())


@pytest.mark.parametrize(
    "form", ["windows-1252", "title", "total", "footnote", "joined files", "xlsx after notes"]
)
def test_what_is_passed_over_is_reported(form, table, read):
    assert len(read(FORMS[form](table)).warnings) == 1


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame.copy,
        pd.DataFrame.convert_dtypes,
        pa.Table.from_pandas,
        lambda t: t.astype(object),
        lambda t: t.astype(str),
        lambda t: t.to_dict("list"),
        lambda t: t.to_records(index=False),
        lambda t: io.StringIO(text(t)),
        lambda t: io.BytesIO(t.to_parquet()),
    ],
)
def test_objects_give_the_clean_result(convert, table, clean):
    assert read_dataset(convert(table)).fingerprint() == clean


@pytest.mark.skipif(pd.__version__ < "3", reason="pandas 2 takes such labels for equal")
def test_half_a_character_is_shown_escaped():
    frame = pd.DataFrame({"a": ["\ud800", "\ud801"] * 3, "b": ["\ud800", 1] * 3}, dtype=object)
    levels = [column.levels for column in read_dataset(frame).columns]
    assert levels == [("\\ud800", "\\ud801"), ("1", "\\ud800")]


def test_a_frame_is_neither_changed_nor_shared(table):
    before = table.copy()
    read_dataset(table).columns[2].values[:] = 0
    assert table.equals(before)


def test_blocks_join_up_and_a_late_accent_sets_the_encoding(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 50_000)
    content = "a,b\n" + "plain,x\nother,y\n" * 20_000 + "café,x\n"
    for form in (content, "Title\n" + content):
        column = read(form.encode("cp1252")).columns[0]
        assert column.levels == ("café", "other", "plain")
        assert column.values.tolist() == [2, 1] * 20_000 + [0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["é", "°C", "€5", "½ ± ×", "it’s"])
def test_a_short_file_of_signs_is_not_garbled(encoding, label, read):
    dataset = read(f"x,y\n{label},a\nb,a\nb,c\n".encode(encoding), header=True)
    assert dataset.names == ("x", "y") and label in dataset.columns[0].levels


def test_a_last_row_that_is_large_but_no_sum_is_data(table, read):
    assert read(text(table) + "no,Köln,5000,3,900000\n").rows == 41
    assert read(text(table) + f"no,Köln,70,3,{table.income.sum()}\n").rows == 41


def test_options_state_the_form(table, read, clean):
    content = "a;b;c;d;e\n" + text(table, sep=";", decimal=",")
    form = {"encoding": "mac_roman", "skip_rows": 1, "separator": "semicolon", "decimal": ","}
    assert read(content.encode("mac_roman"), **form).fingerprint() == clean


def test_two_like_sheets_need_a_choice(table, read, clean):
    book = workbook({"2023": table[::-1], "2024": table})
    with pytest.raises(InputError, match=r"'2023', '2024'.*`sheet"):
        read(book)
    assert read(book, sheet=2024).fingerprint() == clean


@pytest.mark.parametrize("columns", [["smoker", "city"], ["mass", "income"], ["city", "score"]])
def test_a_file_without_a_header_keeps_its_first_row(columns, table, read):
    dataset = read(text(table[columns], header=False))
    assert (dataset.names, dataset.rows) == (("V1", "V2"), 40)
    assert "`header='yes'`" in dataset.warnings[0]


def test_a_first_row_with_gaps_is_not_a_title(table, read):
    assert read("yes,,,3,\n" + text(table, header=False)).rows == 41


def test_numbers_can_be_names(read):
    codes = np.random.default_rng(1).integers(0, 3, (30, 3))
    frame = pd.DataFrame(codes, columns=[2, 0, 1])
    for dataset in (read(frame, ignore=2), read_dataset(frame, ReadOptions(ignore=2))):
        assert dataset.names == ("0", "1")
        assert dataset.columns[dataset.index(0)].values.tolist() == codes[:, 1].tolist()
    assert "`header='no'`" in read(frame).warnings[0]
    assert read(frame, header=False).rows == 31
    assert list(read_dataset(codes).to_frame()) == [0, 1, 2]


def test_years_above_measurements_are_names(table, read):
    years = table[["mass", "income"]].set_axis([2023, 2024], axis=1)
    assert read(years).names == ("2023", "2024")
    assert "`header='no'`" in read(years).warnings[0]


def test_names_that_are_labels_in_another_case_are_names(read):
    dataset = read("Smoker,Male\n" + "smoker,male\nnever,female\nnever,male\n" * 9)
    assert (dataset.names, dataset.warnings) == (("Smoker", "Male"), ())


def test_a_merged_cell_holds_for_all_its_rows(table, read):
    stream, grouped = io.BytesIO(), table.sort_values("smoker")
    grouped.set_index(["smoker", "city"]).to_excel(stream, merge_cells=True)
    assert read(stream.getvalue()).fingerprint() == read(grouped).fingerprint()


def test_odd_names_stay_as_typed(table, read):
    names = ("<script>", "=1+1", "$x^$", "a/b", "β-Zelle")
    assert read(table.set_axis(names, axis=1)).names == names


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,a\nx,y,x\ny,x,x\n", "'a' is repeated"),
        ("a,b,c\nx,y,x\n\ny,x\nx,x,y\n", "ragged: row 4 has 2 cells, but row 1 has 3"),
        ("a,b\nx,y\ny,x,z\nx,x\n", "ragged: row 3 has 3 cells"),
        ("a,b\nx,y,x,x\ny,x,y,y\nx,x,y,x\n", "ragged"),
        ('a,b\nx,y\ny,"x\nx,x\ny,y\n', "line 3.*quotation mark"),
        ('"a,b"\n"x,1"\n"y,2"\n"x,1"\n', "one cell: remove any quotes"),
        ("", "empty"),
        ("\n,,\n", "empty"),
        ("a,b\n", "no rows"),
        ("a\nx\ny\nx\n", "only one usable column, 'a'"),
        ("a,b\nx,1\ny,1\nx,1\n", "only one usable column.*'b' was set aside: it is constant"),
        ('[{"a": 1, "b": 2},\n{"a": 2, "b": 1}]', "not a table"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(9)) * 30, "not a table"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:-12], "damaged"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"PAR1\x15 and no more", "damaged"),
        (zipped(a="1", b="2"), "2 files"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_refused_with_its_cause(content, message, read):
    with pytest.raises(InputError, match=message):
        read(content)


def test_what_is_not_a_file_or_table_is_refused(tmp_path):
    for source in (tmp_path / "absent.csv", tmp_path, 7, None, np.zeros((2, 2, 2)), "a\0b"):
        with pytest.raises(InputError):
            read_dataset(source)


def test_an_unclear_decimal_mark_needs_the_option(read):
    content = "a|b\n" + "".join(f"{n * 7 % 20 + 1},{n * 37 + 100}|{n % 2}\n" for n in range(20))
    assert read(content.replace("|", ";")).columns[0].values[0] == 1.1
    with pytest.raises(InputError, match=r"'a'.*'1,100'.*`decimal"):
        read(content)
    assert read(content, decimal="comma").columns[0].values[0] == 1.1
    assert read(content, decimal="point").columns[0].values[0] == 1100


def test_other_columns_settle_the_decimal_mark(read):
    dataset = read("a;b\n1.234;0,5\n987;1,25\n2.500;3\n", continuous="a")
    assert dataset.columns[0].values.tolist() == [1234, 987, 2500]


def test_transpose(table, read, clean):
    turned = table.set_axis([f"s{n}" for n in range(40)]).T
    for content in (turned.to_csv(), turned.to_csv(header=False), "Title\n" + turned.to_csv()):
        assert read(content, transpose=True).fingerprint() == clean
    for frame in (turned, turned.reset_index()):
        assert read_dataset(frame, ReadOptions(transpose=True)).fingerprint() == clean


@pytest.mark.parametrize("samples", [[f"s{n}" for n in range(8)], [7, 31, 12, 90, 44, 5, 61, 28]])
def test_genes_in_rows_ask_for_transpose(samples, read):
    genes = pd.Index(["TP53", "MYC", "EGFR", "KRAS", "PTEN"], name="gene")
    levels = pd.DataFrame(np.random.default_rng(2).normal(size=(5, 8)), genes, samples)
    with pytest.raises(InputError, match=r"'gene'.*`transpose"):
        read(levels.to_csv())
    assert read(levels.to_csv(), transpose=True).names == tuple(genes)
    assert "`transpose" in read(levels.rename_axis(None).to_csv()).warnings[-1]
    assert "`transpose" in read_dataset(levels).warnings[-1]
