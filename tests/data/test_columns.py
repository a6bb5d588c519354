import numpy as np
import pandas as pd
import pytest

from ordermcmc.core.errors import InputError
from ordermcmc.data import read_dataset, read_like
from ordermcmc.options.reading import ReadOptions

DAYS = pd.date_range("2024-01-27 09:30", periods=8, freq="5D")
DATE_FORMS = [
    *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y"),
    *("%d-%b-%y", "%Y%m%d", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p", "%A, %d %B %Y"),
    *("%Y-%m", "%b %Y", "%Y年%m月%d日", "%d%b%Y", "%a %b %d %H:%M:%S %Y"),
]
MEASURED = [round(50 + n * 7.3 % 31, 1) for n in range(39)]


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (["same"], "constant"),
        ([2.5], "constant"),
        (["x", ""], "`missing='category'`"),
        ([""], "empty"),
        (["NA", "?"], "empty"),
        ([f"P{n}" for n in range(40)], "id"),
        (range(1, 41), "counts the rows"),
        ([n * 7 % 40 + 1000 for n in range(40)], "counts the rows"),
        (["fine", *(f"seen again after {n} days" for n in range(19))] + ["fine"] * 20, "free text"),
        (["came late", "left early", *[""] * 38], "different"),
        ([n * 7 % 53 for n in range(40)], "id"),
        ([1_700_000_000 + n * 7 % 40 * 90_001 for n in range(40)], "dates"),
        ([1_700_000_000_000 + n * 7 % 40 * 900_001 for n in range(40)], "dates"),
        ([f"{8 + n // 6}:{n % 6}0" for n in range(40)], "times"),
        (np.random.default_rng(1).integers(10**7, 10**8, 40), "id"),
        (range(45300, 45900, 20), "dates"),
        *((DAYS.strftime(form), "dates") for form in DATE_FORMS),
    ],
)
def test_a_column_that_is_no_variable_is_set_aside(cells, reason, with_x, clean):
    dataset = with_x(cells)
    assert reason in dataset.set_aside["x"]
    assert dataset.fingerprint() == clean


def test_typed_dates_are_set_aside(table, clean):
    days = pd.Series(np.resize(DAYS, 40))
    dated = table.assign(a=days, b=days.dt.date, c=days.dt.tz_localize("UTC"))
    assert read_dataset(dated).fingerprint() == clean


def test_a_named_type_keeps_a_column(with_x):
    assert with_x(range(40), continuous="x").columns[-1].values.tolist() == list(range(40))
    assert len(with_x(DAYS.strftime("%F"), categorical="x").columns[-1].levels) == 8


@pytest.mark.parametrize("cells", [range(101, 121), [f"P{n}" for n in range(20)]])
def test_an_id_that_repeats_is_named_with_the_options(cells, with_x, clean):
    dataset = with_x(cells, name="patient_id")
    assert dataset.fingerprint() == clean
    assert all(word in dataset.warnings[0] for word in ("'patient_id'", "`cluster", "`ignore"))


@pytest.mark.parametrize("cells", [np.repeat(range(20), 2), [f"P{n}" for n in range(20)]])
def test_a_possible_id_is_kept_with_a_warning(cells, with_x):
    dataset = with_x(cells)
    assert dataset.names[-1] == "x"
    assert "'x'" in dataset.warnings[0] and "`ignore" in dataset.warnings[0]


def test_an_id_with_uneven_repeats_gets_a_warning():
    random = np.random.default_rng(0)
    in_runs = np.repeat(random.choice(900, 60, replace=False), random.integers(2, 6, 60))
    serial = random.permutation(np.repeat(np.arange(101, 161), random.integers(2, 6, 60)))
    for ids in (in_runs, serial):
        frame = pd.DataFrame({"mouse": ids, "mass": random.normal(size=len(ids))})
        assert "'mouse'" in read_dataset(frame).warnings[0]
    ages = pd.DataFrame({"age": random.integers(18, 80, 900), "n": random.poisson(30, 900)})
    assert not read_dataset(ages).warnings


@pytest.mark.parametrize("cells", [np.arange(150, 190, 2) * 10**7, np.arange(20) * 7 + 15 * 10**8])
def test_amounts_in_billions_are_not_times(cells, with_x):
    assert with_x(cells).columns[-1].name == "x"


def test_many_levels_are_kept():
    codes = np.random.default_rng(0).permuted(np.tile(np.arange(300) % 200, (4, 1)), axis=1)
    frame = pd.DataFrame(codes.T).map("L{}".format)
    assert [len(column.levels) for column in read_dataset(frame).columns] == [200] * 4


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["None", "Mild"], ["Mild", "None"]),
        (["none", "TRUE"], ["none", "TRUE"]),
        (["<5", "12+"], ["12+", "<5"]),
        (["1", "2", "3+"], ["1", "2", "3+"]),
        (["3-4", "10-12"], ["3-4", "10-12"]),
        (["5%", "10%"], ["5%", "10%"]),
        (["Jan", "May"], ["Jan", "May"]),
        (["1 married", "2 separated"], ["1 married", "2 separated"]),
        (["1/2/3", "1/2/4"], ["1/2/3", "1/2/4"]),
        (["yes", "Yes", "yes", " YES ", "no"], ["no", "yes"]),
        (["yes", "yes.", "yes", "ｙｅｓ", "no"], ["no", "yes"]),
        (["M", "m", "F", "F", "f", "M"], ["F", "M"]),
        (["1", "1.0", "2", "2e0"], ["1", "2"]),
        (["1", "1.0", "other"], ["1", "other"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["AABB", "AaBb", "aabb"], ["AABB", "AaBb", "aabb"]),
        (["AAa", "Aaa", "aaa"], ["AAa", "Aaa", "aaa"]),
        (["A/A", "A/a", "a/a"], ["A/A", "A/a", "a/a"]),
        ([2**60, 2**60 + 1], [str(2**60), str(2**60 + 1)]),
    ],
)
def test_levels(cells, levels, with_x):
    dataset = with_x(cells)
    assert (dataset.columns[-1].kind, list(dataset.columns[-1].levels)) == ("categorical", levels)
    assert not dataset.has_gaps


def test_unclear_case_needs_an_option(with_x):
    cells = ["Co", "CO", "Fe"]
    with pytest.raises(InputError, match=r"'x'.*`merge_case.*`keep_case"):
        with_x(cells)
    assert len(with_x(cells, keep_case="x").columns[-1].levels) == 3
    assert len(with_x(cells, merge_case="x").columns[-1].levels) == 2


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (range(3), "categorical"),
        (range(4), "scale-or-code"),
        (["1.0", "2.0", "3.0", "4.0"], "scale-or-code"),
        (range(11), "scale-or-code"),
        (range(12), "continuous"),
        ([0.5, 1.5], "continuous"),
        ([f"{value}%" for value in MEASURED], "continuous"),
        ([f"0{n}134" for n in range(13)], "categorical"),
        (np.random.default_rng(1).integers(10_000, 99_999, 13), "categorical"),
        (np.random.default_rng(1).integers(10_000, 99_999, 40), "continuous"),
        (range(20_000, 85_000, 5_000), "continuous"),
        ([f"{n}{row}" for n in range(1, 8) for row in "DH"], "categorical"),
        ([f"LOT {n}" for n in range(1, 14)], "categorical"),
        ([f"B{n * n}" for n in range(2, 15)], "categorical"),
    ],
)
def test_kinds_of_numbers(cells, kind, with_x):
    assert with_x(cells).columns[-1].kind == kind


@pytest.mark.parametrize(
    ("numbers", "kind"),
    [
        ([20, 300, 145, 88, 61, 210, 88, 173, 39, 254], "continuous"),
        ([0, 10, 3, 7, 5, 1, 9, 2, 8, 8], "scale-or-code"),
        ([100, 200, 300, 400, 100, 200, 300, 400, 100, 200], "scale-or-code"),
    ],
)
def test_ten_whole_numbers(numbers, kind):
    assert read_dataset({"x": numbers, "y": list("ab") * 5}).columns[0].kind == kind


@pytest.mark.parametrize(
    "form", ["₹{}", "R$ {}", "CHF {}", "CHF{}", "{} zł", "Rs. {}", "{}\u00a0€", "US${}", "{} kg/m2"]
)
@pytest.mark.parametrize("amounts", [MEASURED, [n * 37 % 400 + 5 for n in range(39)]])
def test_amounts_are_numbers(form, amounts, with_x):
    assert with_x(map(form.format, amounts)).columns[-1].values[:39].tolist() == amounts


def test_lakhs(with_x):
    assert with_x(["₹12,34,567.5", *(f"₹{n}" for n in MEASURED)]).columns[-1].values[0] == 1234567.5


def test_an_amount_in_another_currency_is_named(with_x):
    with pytest.raises(InputError, match="'€5' in row 2"):
        with_x(["€5", *(f"${amount}" for amount in MEASURED)])


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda span: str(span.to_pytimedelta()),
        pd.Timedelta.isoformat,
        lambda span: f"{span.total_seconds() // 60:.0f}:{span.seconds % 60:02}",
        lambda span: f"{span.total_seconds() // 3600:.0f}h {span.seconds % 3600}s",
    ],
)
def test_durations_are_seconds(spell, with_x, table):
    seconds = [n * 7919 % 100_003 for n in range(1, 41)]
    spans = pd.to_timedelta(seconds, "s")
    dataset = with_x(map(spell, spans))
    assert dataset.columns[-1].values.tolist() == seconds
    assert read_dataset(table.assign(x=spans)).fingerprint() == dataset.fingerprint()
    assert read_like({"x": ["2h"]}, dataset).columns[-1].values.tolist() == [7200]


@pytest.mark.parametrize("null", ["null", "\\N", "#NULL!", "."])
@pytest.mark.parametrize("cells", [["yes", "no", "no"], [1.5, 2.5, 4]])
def test_a_database_null_is_missing(null, cells, with_x):
    assert with_x([null, *cells]).missing_cells == {"x": 10}


def test_a_number_is_one_level_in_32_and_64_bits(table):
    doses = np.resize([0.1, np.float32(0.1).item(), 0.7, 0.7], 40)
    dataset = read_dataset(table.assign(x=doses), ReadOptions(categorical="x"))
    assert dataset.columns[-1].levels == ("0.1", "0.7")
    assert read_like({"x": np.float32([0.7])}, dataset).columns[-1].values.tolist() == [1]


def test_accountants_negatives(with_x):
    assert with_x(["(1.5)", "2.5-", *MEASURED]).columns[-1].values[:2].tolist() == [-1.5, -2.5]


@pytest.mark.parametrize("others", [MEASURED, [1, 2, 3, 4, 5] * 8, [0, 1] * 20])
@pytest.mark.parametrize("typo", ["1O", "3..5", "1,5", "#DIV/0!", "inf"])
def test_a_typo_is_named_with_its_row(others, typo, with_x):
    with pytest.raises(InputError, match=f"'x' has '{typo}' in row 7"):
        with_x([*others[:5], typo, *others[5:]])


def test_gaps_are_counted_and_the_list_can_change(with_x):
    cells = ["a", "b", "", "NA", "N/A", "NaN", "?", "-"]
    assert with_x(cells).missing_cells == {"x": 25}
    changed = with_x(cells, missing_values="-")
    assert changed.missing_cells == {"x": 10}
    assert "NA" in changed.columns[-1].levels


@pytest.mark.parametrize(
    ("cells", "code"), [([1, 2, 3, 4, 5], -9), ([0, 1], 99), (MEASURED[:19], -999.0)]
)
def test_a_survey_code_stops_the_run_until_it_is_explained(cells, code, with_x):
    with pytest.raises(InputError, match=f"'x'.*`missing_code='x={code:g}'"):
        with_x([code, *cells])
    dataset = with_x([code, *cells], missing_code={"x": int(code)})
    assert dataset.columns[-1].gaps.tolist() == [n % (len(cells) + 1) == 0 for n in range(40)]
    assert with_x([code, *cells], continuous="x").columns[-1].values[0] == code


@pytest.mark.parametrize(
    ("cells", "codes"),
    [
        (MEASURED[:12], [999.9]),
        (MEASURED[:12], [-888]),
        (MEASURED[:12], [-1]),
        (MEASURED[:12], [12345]),
        (range(20, 80, 4), [996, 997, 998, 999]),
        (range(18, 80, 5), [-9, 999]),
        ([1, 2], [7, 9]),
        ([1, 2, 3, 4, 5], [8, 9]),
        (range(60, 72), [99]),
        (range(0, 6000, 500), [-9]),
    ],
)
def test_codes_are_known_by_being_repeated_and_apart(cells, codes, with_x):
    with pytest.raises(InputError, match=f"`missing_code='x={','.join(map(str, codes))}'"):
        with_x([*codes, *cells])


@pytest.mark.parametrize(
    "cells",
    [
        [-1, 0, 1],
        range(1, 10),
        range(80, 100),
        range(-9, 9),
        [0, 1, 10, 100, 1000],
        [0, 1, 2, 4, 8],
        [-10, 0, 10, 20],
        [*range(1, 9), 24],
        [0, 0, *MEASURED[:12]],
        [*MEASURED, 713],
    ],
)
def test_ordinary_values_are_not_codes(cells, with_x):
    dataset = with_x(cells)
    assert (dataset.names[-1], dataset.warnings) == ("x", ())


def test_a_common_word_among_numbers_is_pointed_out(with_x):
    assert "'x' has '-' in row 4" in with_x([1, 2, "-"]).warnings[0]


def test_a_stray_fraction_is_pointed_out(with_x):
    assert "'x' has '0.1' in row 2" in with_x([0.1, *[0, 1] * 20]).warnings[0]


def test_a_missing_code_holds_for_its_own_column_or_for_all(with_x):
    assert set(with_x([1, 2, 3], missing_code="x=3").missing_cells) == {"x"}
    assert set(with_x([1, 2, 3], missing_code="3").missing_cells) == {"x", "score"}


def test_declared_levels_count(table, read):
    size = pd.Categorical(["small", "big", None, "big"] * 10, ["small", "mid", "big"], ordered=True)
    frame = table.assign(size=size, code=pd.Categorical([3, 1] * 20, [3, 2, 1]))
    size, code = read_dataset(frame, ReadOptions(missing="drop")).columns[-2:]
    assert (size.kind, size.levels) == ("scale-or-code", ("small", "mid", "big"))
    assert (code.kind, code.levels) == ("categorical", ("3", "2", "1"))
    assert read_dataset(frame, ReadOptions(ordinal="size")).columns[-2].kind == "ordinal"
    assert size.values[:3].tolist() == [0, 2, 2]
    assert read(frame.to_parquet()).columns[-2].levels == size.levels


@pytest.mark.parametrize(
    "levels",
    [
        ("Low", "Medium", "High"),
        ("<5", "5-12", "12+"),
        ("2", "10", "30"),
        ("never", "often", "always"),
    ],
)
def test_ordinal_levels_rise(levels, with_x):
    column = with_x(levels[::-1], ordinal="x").columns[-1]
    assert (column.kind, column.levels) == ("ordinal", levels)
    assert column.values[:3].tolist() == [2, 1, 0]


def test_an_unknown_order_must_be_listed(with_x):
    cells = ["egg", "larva", "adult"]
    with pytest.raises(InputError, match="`levels"):
        with_x(cells, ordinal="x")
    column = with_x(cells, levels="x=egg,larva,pupa,adult").columns[-1]
    assert (column.kind, column.values[:3].tolist()) == ("ordinal", [0, 1, 3])
    with pytest.raises(InputError, match="'adult' in row 4"):
        with_x(cells, levels={"x": ["egg", "larva"]})


def test_the_order_of_rows_does_not_change_the_encoding(table, read):
    assert read(table[::-1]).to_frame()[::-1].reset_index(drop=True).equals(read(table).to_frame())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "Smoker"}, "`ignore.*Did you mean 'smoker'"),
        ({"missing_code": "scor=9"}, "`missing_code.*Did you mean 'score'"),
        ({"continuous": "city"}, "'city' has .* in row 2, which is not a number"),
        ({"continuous": "mass", "ordinal": "mass"}, "both"),
        ({"levels": "a,b"}, "`levels` needs a column"),
        ({"encoding": "klingon"}, "`encoding"),
        ({"encoding": "ascii"}, "not ascii text"),
        ({"bins": 1}, "`bins"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(options, message, table, read):
    with pytest.raises(InputError, match=message):
        read(table, **options)


def test_short_items_and_ranges_are_scales_in_a_table_with_numbers(table, read):
    frame = table.assign(
        q1=np.resize([1, 2, 3], 40),
        q2=np.resize([1, 2, 3, 4], 40),
        band=np.resize([">50", "<=20", "20-50"], 40),
    )
    q1, _, band = read(frame).columns[-3:]
    assert q1.kind == band.kind == "scale-or-code"
    assert (band.levels, band.values[0]) == (("<=20", "20-50", ">50"), 2)
    assert {own.kind for own in read(frame[["q1", "band"]]).columns} == {"categorical"}
