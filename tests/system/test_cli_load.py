"""zcache load, with files as people and their programs save them."""

import json
import pty

import pytest
from harness import Lab
from test_cli import Cli

TABLE = 'sku,name,price,zip\n7,"Café, ""large""",12.5,00123\nB2,"two\nlines",-3,\n'
SEMICOLONS = 'sku;name;price;zip\n7;"Café, ""large""";12.5;00123\nB2;"two\nlines";-3;\n'
DOCUMENTS = [
    {"sku": "7", "name": 'Café, "large"', "price": 12.5, "zip": "00123"},
    {"sku": "B2", "name": "two\nlines", "price": -3, "zip": None},
]
LINES = "".join(json.dumps(document, ensure_ascii=False) + "\n" for document in DOCUMENTS)
MIB = 1 << 20


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("load")) as lab:
        yield lab.node()


@pytest.fixture
def cli(lab, node):
    node.call("FLUSHALL")
    return Cli(lab, node.address)


def load(cli, text, *options, key="sku", status=0):
    data = text.encode() if isinstance(text, str) else text
    keyed = ["--key", key] if key else []
    return cli.json("load", "-", *keyed, *options, input=data, status=status)


SAVED_FORMS = {
    "csv": [TABLE],
    "bom": [TABLE.encode("utf-8-sig")],
    "utf-16 with tabs": [SEMICOLONS.replace(";", "\t").encode("utf-16")],
    "windows-1252": [TABLE.encode("cp1252"), "--encoding", "windows-1252"],
    "crlf": [TABLE.replace("\n", "\r\n").replace("two\r", "two")],
    "cr": [TABLE.replace("\n", "\r").replace("two\r", "two\n")],
    "no last newline": [TABLE.rstrip()],
    "decimal comma": [SEMICOLONS.replace("12.5", "12,5"), "--decimal", "comma"],
    "sep line": ["sep=^\n" + SEMICOLONS.replace(";", "^")],
    "titles": ['Stock, by sku\n"Spring" list;;;\n\n' + SEMICOLONS],
    "empty rows and columns": [TABLE.replace("zip\n", "zip,,\n\n,,,,,\n") + ",,,\n\n"],
    "spaces": [TABLE.replace("sku,name", " sku , name").replace(",-3", ", -3 ")],
    "repeated header": [TABLE.replace("B2", "sku,name,price,zip\nB2")],
    "json lines": [LINES],
    "json lines from PowerShell": [LINES.replace("\n", "\r\n\r\n").encode("utf-16")],
    "array": [json.dumps(DOCUMENTS)],
    "pretty array": [json.dumps(DOCUMENTS, indent=2)],
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_every_saved_form_gives_the_same_documents(cli, node, form):
    assert load(cli, *SAVED_FORMS[form], key="SKU")["loaded"] == 2
    assert [json.loads(value) for value in node.call("MGET", "7", "B2")] == DOCUMENTS


def test_cells_become_exact_numbers_or_stay_text(cli, node):
    numbers = {cell: cell for cell in ["0", "-0.50", "1E+05", "1.234", "9" * 30]}
    numbers |= {"1,234.5": "1234.5", ".5": "0.5", "1\u00a0234": "1234"}
    texts = ["007", "+4930", "12E345", "1.2.3", "10.100.100.100", "1,2,3", "-", "NaN", "5."]
    expected = numbers | {cell: f'"{cell}"' for cell in texts} | {'5" disk': r'"5\" disk"'}
    load(cli, "sku\tv\n" + "".join(f"{n}\t{cell}\n" for n, cell in enumerate(expected)))
    for n, value in enumerate(expected.values()):
        assert node.call("GET", n).decode() == f'{{"sku":"{n}","v":{value}}}'

    load(cli, "sku;a;b\nx;1.234;1,5\n", "--decimal", "comma", "--text", "b")
    assert node.call("GET", "x") == b'{"sku":"x","a":1234,"b":"1,5"}'


def test_json_keeps_its_numbers_and_text(cli, node):
    line = r'{"a": {"sku": [1]}, "sku": 123456789012345678901, "n": 1.10, "t": "\u00e9 \" \\"}'
    load(cli, line + '\n{ "sku": "b",\n "t": " \\\\", "u": " \\" " }')
    assert node.call("GET", "123456789012345678901").decode() == line
    assert node.call("GET", "b") == rb'{"sku":"b","t":" \\","u":" \" "}'


@pytest.mark.parametrize(
    ("text", "line", "loaded", "cause"),
    [
        ("sku,a,a\n", 1, 0, 'both named "a"'),
        ("Title\nid;name\n1;x\n", 2, 0, '"id", "name"'),
        ('sku,a\n1,"x\ny"\n2,x,y\n', 4, 1, "has 3 cells"),
        ("sku,a\r\n1,x\r\n,y\r\n", 3, 1, "is empty"),
        ('sku,a\n1,x\n2,"open\n3,z\n', 3, 1, "not closed"),
        ('sku,a\n1,"open\n2,"z"\n', 2, 0, "not closed"),
        ("sku,a\n1,x\nPrinted on Monday\n", 3, 1, "single cell"),
        ("SKU\nsku;a\n1;x\n", 2, 0, "several cells"),
        ("sku;a\n1;2\n2;1.234\n", 3, 1, '"1.234" in the column "a" is ambiguous'),
        ("sku;a\n1;1,5\n", 2, 0, "--decimal comma"),
        ("sku,a\n1,x\n2,é\n".encode("cp1252"), 3, 1, "--encoding"),
        ("sku,a\n1,x\n".encode("utf-16-le"), 1, 0, "--encoding utf-16le"),
        ('{"sku":1}\n{"id":2,"\\u001b":3}\n', 2, 1, r'its fields are "id", "\x1b"'),
        ('{"sku":1}\n{"sku":null}\n', 2, 1, "not text or a number"),
        ('{"sku":1}\n{"sku":2\n{"sku":3}\n', 2, 1, "not valid JSON at line 3"),
        ('{"sku":1}\n{"sku":"2', 2, 1, "ends inside"),
        ('{"sku":1}\ntru', 2, 1, "not valid JSON"),
        ('[{"sku":1},\n{"sku":2}', 2, 2, "ends before"),
        ('[{"sku":1},\n[2]]', 2, 1, "must be a JSON object"),
    ],
)
def test_a_bad_record_is_named_with_its_line_and_the_count(cli, node, text, line, loaded, cause):
    answer = load(cli, text, status=2)
    assert (answer["line"], answer["loaded"], node.call("DBSIZE")) == (line, loaded, loaded)
    assert cause in answer["error"]


def test_a_record_over_the_limits_stops_the_load(cli):
    for text in ["sku,a\n1,x\n2,", '{"sku":1}\n\n{"sku":2,"a":"']:
        answer = load(cli, text + "x" * (65 * MIB), status=2)
        assert (answer["line"], answer["loaded"]) == (3, 1)
        assert "64 MiB" in answer["error"]
    assert "64 KiB" in load(cli, "sku\n" + "k" * 70_000, status=2)["error"]


def test_documents_are_never_taken_for_a_dump(cli):
    for text in ['{"key":"a","value":"b"}', "key,value\na,b\n"]:
        error = load(cli, text, key=None, status=2)["error"]
        assert "--key" in error
        assert "value" in error


def test_a_refusal_is_named_with_its_line(cli):
    result = cli("load", "-", "--key", "sku", "--cache", "typo", input=TABLE.encode(), status=3)
    assert b"line 2" in result.stderr
    assert b"Loaded 0 records" in result.stderr


def test_a_long_array_streams_with_progress_and_counts_repeats(cli, node):
    documents = [{"sku": n % 20_000, "text": "é" * 200} for n in range(25_000)]
    text = json.dumps(documents, ensure_ascii=False).encode()
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as output:
        streams = {"capture_output": False, "stdout": output, "stderr": output}
        cli("load", "-", "--key", "sku", input=text, **streams)
        said = b""
        while not said.endswith(b"\n"):
            said += shown.read(4096)
    assert b"Loading: " in said
    assert b"Loaded 25000 records; 5000 repeated a key" in said
    assert [json.loads(value) for value in node.call("MGET", *range(20_000))] == documents[:20_000]


def test_a_column_of_numbers_and_text_is_pointed_out(cli):
    table = b"sku,price,name,stock\n1,4.5,tea,\nb,$5,cake,3\nc,n/a,pie,4\n"
    (warning,) = cli("load", "-", "--key", "sku", input=table).stderr.splitlines()
    assert b'"price" has numbers, but also text, first on line 3' in warning
    assert cli("load", "-", "--key", "sku", "--text", "price", input=table).stderr == b""


def test_a_json_file_that_starts_badly_is_not_taken_for_csv(cli, tmp_path):
    (tmp_path / "export.json").write_text("// exported\n" + LINES)
    result = cli("load", tmp_path / "export.json", "--key", "sku", status=2)
    assert b"JSON" in result.stderr
    assert b"CSV" not in result.stderr
