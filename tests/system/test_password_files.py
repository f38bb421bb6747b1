"""The server and the CLI read a password file alike, however an editor saved it."""

import pytest
from harness import free_port

PASSWORD = "sésame ouvre-toi"


@pytest.mark.parametrize(
    ("before", "after"), [("", ""), ("", "\r"), ("\ufeff", "\r\n"), ("", "\n\n \n")]
)
def test_marks_and_line_ends_are_no_part_of_the_password(lab, tmp_path, before, after):
    file = tmp_path / "password"
    file.write_bytes((before + PASSWORD + after).encode())
    node = lab.node(start=False, password_file=file)
    node.password = PASSWORD
    node.start().call("SET", "key", "value")
    got = lab.run("zcache", "--nodes", node.address, "--password-file", file, "get", "key")
    assert got.stdout == "value"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\n", "empty"),
        (b"sesame \n", "white space"),
        (b"\tsesame\n", "white space"),
        ("sesame\r\n".encode("utf-16"), "UTF-8"),
        (b"s" * 4097, "4096"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_file_in_doubt_is_refused_with_its_cause(lab, tmp_path, content, cause):
    file = tmp_path / "password"
    file.write_bytes(content)
    port = free_port()
    for command in (["zcached", "--port", port], ["zcache", "status", f"--nodes=127.0.0.1:{port}"]):
        result = lab.run(*command, "--password-file", file)
        assert (result.returncode, cause in result.stderr) == (2, True), result.stderr


def test_a_comment_never_becomes_the_servers_password(lab, tmp_path):
    file = tmp_path / "password"
    file.write_text("# the cache\nsesame\n")
    result = lab.run("zcached", "--port", free_port(), "--password-file", file)
    assert (result.returncode, "one line" in result.stderr) == (2, True)
