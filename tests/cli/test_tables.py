"""Tables as people and programs save them give the clean file's result, or a message that names the cause."""

import csv
import gzip
import io
import json
import random
import re
import statistics
from pathlib import Path

import numpy as np
import pytest

MEAN = "--statistic mean"
X = f"{MEAN} --columns x"
DIFFERENCE = "--statistic mean_diff --columns x --group g"
OMIT = "--nan-policy omit"
GROUPS = "g,x\na,1\na,2\nb,4\nb,7\n"


def command(content, options):
    Path("table").write_bytes(content if isinstance(content, bytes) else content.encode())
    return f"bootstrap table {options} --seed 1 --n-resamples 99 --device cpu"


def result(isorand, content, options):
    return json.loads(isorand(command(content, options) + " --json").stdout)


def short(value):
    return repr(value)[:60]


# fmt: off
READ = [
    # Separators, line ends and quotes.
    ("\ufeffg,x\r\na,1\r\na,2\r\nb,4\r\nb,7", DIFFERENCE, -4),
    ("g\tx\ra\t1\ra\t2\rb\t4\rb\t7\r\x1a", DIFFERENCE, -4),
    ("g|x\r\r\na|1\r\r\na|2\r\r\nb|4\r\r\nb|7\r\r\n", DIFFERENCE, -4),
    ("  g    x\n  a    1\n  a    2\n  b    4\n  b    7\n", DIFFERENCE, -4),
    ("sep=;\nx\n1\n2\n", MEAN, 1.5),
    ("x,\n1.5,\n17,\n", MEAN, 9.25),
    ("Weight, kg;Height, cm\n70,5;180,5\n80,5;170,5\n", f"{MEAN} --columns '\"weight, kg\"'", 75.5),
    ('"Weight\n(kg)",id\n1,a\n2,b\n', f"{MEAN} --columns 'weight (kg)'", 1.5),
    ('name,x\n24" monitor,1\n27" monitor,2\nmouse,6\n', X, 3),
    ('text,x\n"Hello, you\nthere",1\n"a ""b""",2\n', X, 1.5),
    ('text\tx\n"Open\t100\nclosed"\t2\nc\t6\n', f"{X} --no-quotes", 36),
    ("1,5\n2,6\n", f"{MEAN} --header none --separator tab", 2.05),
    ('text,x\n"{""a"": ""\\""b\\""""\n}",1\n"C:\\",2\n', X, 1.5),
    # Headers.
    ("   g    x\n0  a  1.5\n1  b  2.5\n2  a  5.0\n", X, 3),
    ('Trial 7, 2024 (5" tip),,\n\n G , X ,\n"a", 1.0 ,\n,,\n\na,+2,\nb,4e0,\nb,7,\n\n', DIFFERENCE, -4),
    ("Survey\nname,x\nann,1\nbob,2\n", MEAN, 1.5),
    ("My data\n\nx\n1,5\n2,5\n", MEAN, 2),
    ("My data\nx\n1,5\n2,5\n", f"{MEAN} --header 2", 2),
    ("Exported,2024\n\nname,x\nann,1\nbob,2\n", X, 1.5),
    ("Variable,x\n" + GROUPS, X, 3.5),
    ("# made by hand, on Monday\nname,x\nann,1\n# a remark\nbob,2\n", MEAN, 1.5),
    ("#,x\n1,1\n2,2\n", X, 1.5),
    ("#x\ty\n1\t1\n2\t2\n", X, 1.5),
    ("country,2019,2020\nFR,1,5\nDE,2,5\n", f"{MEAN} --columns 2019", 1.5),
    ("2019,2020\n1,5\n2,5\n", f"{MEAN} --columns 2019 --header 1", 1.5),
    (",0,1\n0,1,5\n1,2,6\n", f"{MEAN} --columns 1", 5.5),
    ("alice,100\nbob,2\ncarol,4\ndan,6\n", f"{MEAN} --header none", 28),
    ('"g"\t"x"\n"1"\t"a"\t1\n"2"\t"a"\t2\n"3"\t"b"\t4\n"4"\t"b"\t7\n', DIFFERENCE, -4),
    ('"g" "x"\n"1" "a b" 1\n"2" "a b" 2\n"3" "b" 4\n"4" "b" 7\n', DIFFERENCE, -4),
    ('"x"\n"1" 4\n"2" 7\n', MEAN, 5.5),
    ("x\ty\ngene1\t1\t5\ngene2\t2\t6\n", X, 1.5),
    # Numbers.
    ('price\n"1,200.50"\n"2,300"\n10.5\n20.5\n', MEAN, 882.875),
    ("x;y\n1.200,5;a\n1.000.000;b\n", X, 500600.25),
    ("x\n1\u202f200,5\n\u22121'000\n", MEAN, 100.25),
    ("x\ty\n1.234\t0,5\n2.345\t1,5\n999\t2\n", f"{X} --decimal comma", 1526),
    ("x;y\n1,234;0,5\n2,346;1,5\n", X, 1.79),
    ("x\n1.234\n2.346\n", MEAN, 1.79),
    ("id,x\n1,TRUE\n2,FALSE\n3,True\n4,true\n", X, 0.75),
    ("ok,x\nTRUE,1\nFALSE,2\n", MEAN, 1.5),
    ("x\n18014398509481984\n100000000000000000000000\n", "--statistic min", 2**54),
    # Missing values.
    ("g,x\na,1\na,.\na,2\nb,4\nb,#N/A\nb,7\nb,NULL\nb,None\nb,n/a\n", f"{DIFFERENCE} {OMIT}", -4),
    ("x,y\n#N/A,1\n1,1\n-999.0,1\n?,1\n2,1\n", f"{X} {OMIT} --missing=-999,?", 1.5),
    ('x\n1.0\n""\n3.0\n', f"{X} {OMIT}", 2),
    # Labels.
    ("g,x\na\u00a0,1\n\u200ba,2\nb,4\nb,7\n", DIFFERENCE, -4),
    ("g,x\ncaf\u00e9,1\ncafe\u0301,2\nb,4\nb,7\n", DIFFERENCE, -4),
    ("g,x\n\u00c4,1\n\u00e4,2\nB,4\nb,7\nc,9\n", f"{DIFFERENCE} --groups \u00e4,b", -4),
    ("g,x\n0.0,1\n0.0,2\n1.0,4\n1.0,7\n", f"{DIFFERENCE} --groups 1,0", 4),
    ("g,x\nAa,1\nAa,2\naa,4\naa,7\nAA,9\n", f"{DIFFERENCE} --groups Aa,aa", -4),
    ("g,x\n1.1,1\n1.1,2\n1.10,4\n1.10,7\n", f"{DIFFERENCE} --exact-labels", -4),
    (f"g,x\n{2**63},1\n{2**63},2\n{2**63 + 1},4\n{2**63 + 1},7\n", DIFFERENCE, -4),
    ("g,x\nNA,1\nNA,2\nEU,4\nEU,7\n", f"{DIFFERENCE} --groups NA,EU", -4),
    ("g,x\nNA,1\nNA,2\nEU,4\nEU,7\n", f"{DIFFERENCE} --missing ''", -4),
    ("g,x\nNone,1\nNone,2\nsome,4\nsome,7\n", DIFFERENCE, -4),
    (GROUPS + "NA,9\n,9\n", f"{DIFFERENCE} {OMIT} --missing NA", -4),
    ("c,x\n1,1\nNA,50\n2,2\n3,3\n", f"{X} {OMIT} --cluster c", 2),
    ("c,s,x\n1,,9\n2,,9\n3,,9\n4,a,1\n5,a,2\n", f"{X} {OMIT} --cluster c --strata s", 1.5),
    ("tag,x\n#a,1\n#b,2\n", X, 1.5),
    ('tag,x\n"#a",1\nb,2\n', X, 1.5),
    # Rows that only sound like summaries.
    ("g,x\nmean pooling,0.812\nmax pooling,0.815\nmax pooling,0.809\nmean pooling,0.814\n", DIFFERENCE, 0.001),
    ("g,x\nPartial,50\nPartial,52\nPartial,48\nTotal,49\nTotal,51\nTotal,50\n", DIFFERENCE, 0),
    ("g,x\na,1\nb,2\nc,4\nSumatra,7\n", X, 3.5),
    ("g,x\nAnn,1\nBob,4\nMax,4\n", X, 3),
    ("g,x\n" + "total,1\nmean,2\nmedian,3\nother,2\nsum,2\n" * 99, X, 2),
    ("g,x\nmax,1\ncls,2\nmean,6\n", X, 3),
]

REFUSED = [
    ('"note" "x"\n"say \\"hi\\"" 1\n"plain" 2\n"c" 6\n', X, "row 1.*backslash before a quote.*qmethod"),
    ('"x","note"\n1,"5\\""\n2,"plain"\n6,"c"\n', X, "row 1.*backslash before a quote"),
    ("x\n1 200\n2 300\n3 400\n", X + " --separator space", "2 fields and the header has 1"),
    ('{"g":"a","x":1}\n{"g":"b","x":2}\n', X, "looks like JSON"),
    ("<table>\n<tr><th>x</th></tr>\n</table>\n", X, "looks like HTML"),
    (b"<stata_dta><header>\0", X, "Stata's; save"),
    (b"\x80\x05\x95\0\0", X, "Python pickle"),
    ("", X, "is empty"),
    ("g,x\n", X, "no data rows"),
    ("ms\ntimeout\n10\n20\n", MEAN, r"row 1 \(line 2\): 'timeout' is not a number.*--header"),
    ("ms\n\ntimeout\n10\n20\n", MEAN, "row 1"),
    ("name,ms\nann,timeout\nbob,n/a\ncy,10\n", MEAN, "row 1"),
    ("id,ms\n1,slow\n2,slow\n3,10\n", MEAN, "2 numeric columns"),
    ("5\n7\n3\n0\n1\n", f"{MEAN} --columns 0", "no header above line 1"),
    ("5\n7\n3\n", f"{MEAN} --columns 5", "no header above line 1"),
    ("alice,100\nbob,2\n", MEAN, "no header above line 1"),
    ("alice,1\nbob,0\ncy,1\n", f"{MEAN} --columns 1", "no header"),
    ("alice,NA\nbob,2\ncy,3\n", MEAN, "no header"),
    ("2019,2020\n5.5,1\n6.5,2\n", f"{MEAN} --each", "--header 1"),
    ("a,1\ng,x\nb,2\nc,3\n", X, "no header above line 1"),
    (GROUPS + GROUPS, X, "row 5.*header is repeated"),
    (GROUPS, f"{X} --header 9", "no line 9"),
    ("g,hours\na,1\n", X, "no column 'x'; its columns are 'g', 'hours'"),
    ("g,x,x\na,1,2\n", X, "more than one column 'x'"),
    ("id,x,y\n1,100.5,3\n2,200.5,4\n3,3", X, r"row 3 \(line 4\) has 2 fields and the header has 3"),
    ("g,x\na,1\na,2,5\n", X, "row 2.* has 3 fields"),
    ("g,x\na,1,5\nb,2,5\n", X, "row 1.* has 3 fields"),
    ("g,x,note\na,1,\nb,2,5,\n", X, "row 2.* has 4 fields"),
    ('text\tx\n"Open\t100\nclosed"\t2\nc\t6\n', X, "row 1.* has a quote"),
    ('x,note\n1,"open\n2,\n', X, "row 1.* has a quote"),
    ('x,note\n1,a\n2,"cut', X, "row 2.* has a quote"),
    ("id,x\n1,1\n2,2\n#3,999\n", X, "row 3.* commented out"),
    ("id,x\n# 1,999\n2,2\n3,3\n", X, "row 1.* commented out"),
    ("x\n1\n2\n#DIV/0!\n", X, "row 3.*'#DIV/0!' is not a number"),
    ("g,x\na,1\n\na,2 s\n", X, r"column 'x', row 2 \(line 4\): '2 s' is not a number"),
    ("x\n1\n0x10\n", X, "'0x10' is not a number"),
    ("x\n1\n1 23\n", X, "'1 23' is not a number"),
    ("x\n1e999\n1\n", X, "'1e999' is infinite"),
    ("x\n1700000000000000001\n1700000000000000005\n", X, r"row 1.*2\^53"),
    ("x\n1\n9007199254740993.0\n", X, r"row 2.*2\^53"),
    ('x\n1.0\n""\n3.0\n', X, "row 2.* is missing"),
    ("g,x\na,1\n,2\n", DIFFERENCE, "column 'g', row 2.* is missing"),
    ('g,x\na,"1,234"\na,12\n', X, "--decimal"),
    ("g;x\na;1.234\na;12\n", X, "--decimal"),
    ("g;x\na;1,234\na;999\n", X, "--decimal"),
    ("x\trate\n1.234\t0,5\n999\t1,5\n", X, "--decimal"),
    ("x\tg\n1.234\ta\n2.345\tb\n999\tc\n", X, "--decimal"),
    ("x\n5%\n6%\n", MEAN, "row 1.*'5%' is not a number"),
    ("g;x\na;1.5\na;2,5\n", X, "use one decimal mark"),
    ("g;x\na;1.5\na;2\n", f"{X} --decimal comma", "'1.5' is no number with the decimal mark ','"),
    ("g,x\na,1\nA,2\n", DIFFERENCE, "'A' differs from 'a' only"),
    ("g,x\n0,1\n0.0,2\n1,4\n1,7\n", f"{DIFFERENCE} --groups 0,1", "'0.0' differs from '0' only"),
    ("c,x\n1,1\n1.0,2\n2,4\n", f"{X} --cluster c", "'1.0' differs from '1' only"),
    ("c,x\n007,1\n7,2\n2,4\n", f"{X} --cluster c", "'7' differs from '007' only"),
    ("c,x\nS 1,1\ns  1,2\nS 2,4\n", f"{X} --strata c", "'s  1' differs from 'S 1' only"),
    ("r,x\nEU,10\nNA,100\nEU,12\nNA,110\n", f"{X} --strata r {OMIT}", "row 2.*'NA' may be missing, or a label"),
    (GROUPS, f"{DIFFERENCE} --groups a,c", "no usable row in group 'c'; its groups are 'a', 'b'"),
    (GROUPS + "c,1\n", DIFFERENCE, "'a', 'b', 'c'"),
    (GROUPS + "Mean,3.5\nSD,2.65\n", X, "row 5.*'Mean', looks like the mean"),
    (GROUPS + "Range,6\nStd. dev.,2.6\nMax,7\n,\n", X, "row 6.*the standard deviation"),
    (GROUPS + "STDEV.P,2.29\n", X, "the standard deviation"),
    (GROUPS + "Std. error,1.32\n", X, "the standard error"),
    ("g,x\nN,1\nE,2\nS,4\nW,7\nMean,3.5\n", X, "row 5.*the mean"),
    (GROUPS + "N,4\n", X, "the count"),
    (GROUPS + "Min,1\nMax,7\n", X, "row 5.*the minimum"),
    (GROUPS + "mean_x,3.5\nSource: a survey,\n", f"{X} {OMIT}", "row 5.*the mean"),
    ("x\n3\n1\n4\n1\n5\n9\n23\n", X, "row 7.*the total"),
    ("g,x\n" + "a,1\nb,2\nc,4\nSum,7\n" * 99, X, "the total"),
    (GROUPS + "Total,14\nMean,3.5\n", X, "row 5.*the total"),
    (GROUPS + "Total:,99\n", X, "row 5.*the total"),
    (GROUPS + "Summe,14\n", X, "the total"),
    (GROUPS + "Median (all),3\n", X, "the median"),
    (GROUPS + ",14\n", X, "row 5.*the total"),
    ("g,x\na,1\na,2\nSubtotal,3\nb,4\nb,7\nSubtotal,11\n", X, "the total"),
    ("id,x,g\n1,1,a\n2,2,b\n3,6,c\n4,3,Average\n", X, "the mean"),
    ("g,x\nAll regions,7\na,1\nb,2\nc,4\n", X, "row 1.*the total of the rows below"),
    (GROUPS.encode("utf-16"), X, "--encoding UTF-16"),
    ("g;Gr\u00f6\u00dfe\na;1\n".encode("cp1252"), f"{MEAN} --columns Gr\u00f6\u00dfe", "--encoding"),
    (GROUPS.replace("a", "\u00e4").encode("cp1252"), DIFFERENCE, "--encoding"),
    (GROUPS.encode("utf-16")[:-1], f"{X} --encoding UTF-16", "cut short"),
    (b"x\n1\n\xff\n", f"{X} --encoding UTF-8", "not text in UTF-8"),
    (GROUPS, f"{X} --encoding runes", "unknown --encoding"),
    (gzip.compress(GROUPS.encode(), mtime=0)[:-5], X, "gzip file that is cut short"),
    (gzip.compress(GROUPS.encode(), mtime=0)[:-8] + bytes(8), X, "gzip file that is damaged"),
    (b"PK\3\4" + bytes(30), X, "Excel workbook"),
]
# fmt: on


@pytest.mark.parametrize(("content", "options", "expected"), READ, ids=short)
def test_a_file_gives_its_value(isorand, content, options, expected):
    assert result(isorand, content, options)["statistic"] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(("content", "options", "pattern"), REFUSED, ids=short)
def test_a_doubtful_file_is_refused_with_its_cause(isorand, content, options, pattern):
    assert re.search(pattern, isorand.refusal(command(content, options)))


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("Title\nmore\n" + GROUPS, X, "passed over 2 lines above line 3"),
        ("g,x\na,1\n,\n\nb,2\n\n\n", X, "passed over 2 empty rows"),
        (GROUPS + "# the end\n", X, "passed over 1 comment line"),
        (GROUPS + "c,1\nd,1\n", f"{DIFFERENCE} --groups a,b", "left out 2 rows of the groups that --groups does not"),
        (GROUPS + "A,1\n", f"{DIFFERENCE} --groups a,b", "took 'a' and 'A' as one group"),
    ],
    ids=short,
)
def test_whatever_is_passed_over_is_said(isorand, content, options, words):
    assert words in isorand(command(content, options)).stderr.decode()


@pytest.mark.parametrize("options", [{}, {"header": "x y"}, {"header": "x,y", "delimiter": ",", "footer": "end"}])
def test_what_numpy_savetxt_writes(isorand, options):
    values, text = np.array([[1.0, 5], [2, 6], [4, 9]]), io.BytesIO()
    np.savetxt(text, values, **options)
    results = result(isorand, text.getvalue(), f"{MEAN} --each")
    assert [(r["column"], r["statistic"]) for r in results] == list(
        zip("xy" if options else "01", values.mean(0), strict=True)
    )


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "windows-1252"])
def test_a_long_file_in_any_encoding_and_gzip(isorand, encoding):
    """Its characters, line ends and quoted lines fall across the pieces in which it is read."""
    values = range(40000)
    text = "Gr\u00f6\u00dfe;note\r\n" + "".join(f'{x};"{"€" * (x % 31)}\r\n{"ß" * (x % 17)}"\r\n' for x in values)
    found = result(isorand, gzip.compress(text.encode(encoding), 1), f"{MEAN} --encoding {encoding}")
    assert (found["statistic"], found["n_rows"]) == (statistics.mean(values), len(values))


def test_random_tables_are_cut_as_pythons_csv_module_wrote_them(isorand):
    chance = random.Random(1)
    for _ in range(60):
        rows = [
            [f"t{''.join(chance.choices('ab ,;|é#' + chr(34) + chr(9) + chr(10), k=chance.randrange(6)))}", x, "k"]
            for x in chance.sample(range(1000), chance.randrange(2, 30))
        ]
        text = io.StringIO()
        quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
        ending = chance.choice(["\n", "\r\n"])
        writer = csv.writer(text, delimiter=chance.choice(",;\t|"), quoting=quoting, lineterminator=ending)
        writer.writerows([["note", "x", "kind"], *rows])
        found = result(isorand, text.getvalue(), chance.choice([X, MEAN]))
        assert (found["statistic"], found["n_rows"]) == (statistics.mean(row[1] for row in rows), len(rows))


ODD_ROWS = {
    "": None,
    ",,,": None,
    "# remark": None,
    "7,c,,9": None,
    "7,a,,NA": None,
    '7,"a"," x ""y"", z","2.5"': 2.5,
    '7,a,"two\n1,lines",1e2': 100,
    '7, a\u00a0,5" tip, TRUE ': 1,
    '7,a,,"1,200.5"': 1200.5,
    "7,a,,1e30": 1e30,
}


@pytest.mark.parametrize("threads", [1, 5])
@pytest.mark.parametrize("odd_count", [0, 3, 3000])
def test_a_long_file_is_read_by_the_same_rules_on_any_threads(isorand, threads, odd_count):
    chance = random.Random(odd_count)
    rows = [(f"{i},a,a plain row,{x}", x) for i in range(50000) for x in [round(chance.gauss(0, 9), i % 18)]]
    for _ in range(odd_count):
        rows[chance.randrange(len(rows))] = chance.choice(list(ODD_ROWS.items()))
    text = "id,g,note,x\r\n" + "".join(f"{line}\r\n" for line, _ in rows)
    options = f"--statistic median --columns x --group g --groups a {OMIT} --threads {threads} --method percentile"
    clean = result(isorand, npy([float(x) for _, x in rows if x is not None]), "--statistic median --method percentile")
    found = result(isorand, text, options)
    assert all(found[key] == clean[key] for key in ("n_rows", "statistic", "standard_error"))


@pytest.mark.parametrize(
    "line", ["7,b,1,5", "7,b", "7,B,1", "7,b,1 s", "7,b,", "#7,b,1", '7,b,"1,5"', f"7,b,{2**60 + 1}"]
)
def test_a_fault_deep_in_a_long_file_is_found_with_its_row(isorand, line):
    rows = "1,a,0.25\n2,b,0.75\n" * 15000
    message = isorand.refusal(command(f"id,g,x\n{rows}{line}\n{rows}", f"{DIFFERENCE} --threads 3"))
    assert "row 30001 (line 30002)" in message


def test_a_long_files_footer_is_found(isorand):
    text = "g,x\n" + "a,0.25\nb,0.75\n" * 100000 + "Mean,0.5\n"
    assert "row 200001 (line 200002)" in isorand.refusal(command(text, f"{X} --threads 1"))


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize("order", "CF")
def test_npy_labels_keep_all_64_bits_and_values_do_not_lose_them(isorand, order):
    array = np.array([[2**62, 1], [2**62 + 1, 4], [5, 9], [2**62, 2], [2**62 + 1, 7]], order=order)
    options = f"--statistic mean_diff --columns 1 --group 0 --groups {2**62},{2**62 + 1}"
    assert result(isorand, gzip.compress(npy(array)), options)["statistic"] == -4
    assert re.search(r"row 2.*2\^53", isorand.refusal(command(npy(array), f"{MEAN} --columns 0")))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(140000, 2), (21, 20000)])
def test_npy_larger_than_a_piece(isorand, order, shape):
    array = np.asarray(np.random.default_rng(1).integers(0, 99, shape), np.float32, order=order)
    columns = [1, shape[1] - 1, 0]
    results = result(isorand, npy(array), f"{MEAN} --each --columns {','.join(map(str, columns))}")
    assert [r["statistic"] for r in results] == list(array[:, columns].astype(float).mean(0))


def test_a_faulty_npy_table_is_refused(isorand):
    gaps = npy(np.array([[1, 1], [2, np.nan], [np.inf, 3]]))
    for content, options, words in (
        (gaps, "", "column '1', row 2 is missing"),
        (gaps, OMIT, "column '0', row 3: 'inf' is infinite"),
        (gaps[:-1], "", "cut short"),
        (gaps + gaps, "", "several arrays"),
    ):
        assert words in isorand.refusal(command(content, f"{MEAN} --each {options}"))


@pytest.mark.parametrize("options", ["--each --group g --statistic mean_diff", "--columns y --statistic mean"])
@pytest.mark.parametrize("form", ["", "--json"])
@pytest.mark.parametrize("code", ["\x1b[2J", "\x9b2J", "\x07", "\u202e"])
def test_no_escape_code_reaches_the_terminal(isorand, options, form, code):
    text = f"g,x{code}x,t{code}t,y,z\n" + "".join(f"{g}{code}{g},{x},t,b{code}d,{x}\n" for g in "ab" for x in (1, 2))
    run = isorand(f"{command(text, options)} {form}", status=0 if "each" in options else 2)
    assert "?" in run.stderr.decode()
    assert code[0] not in (run.stdout + run.stderr).decode()
