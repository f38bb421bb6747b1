"""What `make install` gives is enough to build and run a program."""

import os
import re
import subprocess

import pytest
from harness import BUILD, ROOT

QUICKSTART = ROOT / "client/examples/quickstart.c"


def run(*command, **env):
    outer_make = ("MAKEFLAGS", "MAKELEVEL", "VARIANT")
    env = {name: value for name, value in os.environ.items() if name not in outer_make} | env
    result = subprocess.run(list(map(str, command)), env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(*variables):
    """Always the optimized build: a sanitized library does not link into a plain program."""
    build = BUILD.parent if BUILD.name in ("asan", "tsan") else BUILD
    run("make", "-C", ROOT, "install", f"BUILD={os.path.relpath(build, ROOT)}", *variables)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    install(f"PREFIX={prefix}")
    return prefix


def flags(prefix, *options):
    found = run("pkg-config", *options, "zcache", PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig"))
    return found.split()


def test_quickstart_runs_with_the_shared_library(prefix, cluster, tmp_path):
    program = tmp_path / "quickstart"
    run("cc", QUICKSTART, "-o", program, *flags(prefix, "--cflags", "--libs"))
    assert "libzcache.so" in run("readelf", "-d", program)
    follower = cluster.followers()[0]
    printed = run(program, follower.address, LD_LIBRARY_PATH=str(prefix / "lib"))
    stored = [follower.call("GET", key).decode() for key in follower.call("KEYS", "*")]
    assert any(value in printed for value in stored)


def test_quickstart_runs_with_the_static_library(prefix, node, tmp_path):
    program = tmp_path / "quickstart"
    words = flags(prefix, "--static", "--cflags", "--libs")
    words[words.index("-lzcache")] = "-l:libzcache.a"
    run("cc", QUICKSTART, "-o", program, *words)
    assert "libzcache.so" not in run("readelf", "-d", program)
    assert run(program, node.address)
    assert node.call("DBSIZE") > 0


def test_the_header_serves_strict_cxx(prefix, tmp_path):
    source, program = tmp_path / "main.cc", tmp_path / "main"
    source.write_text("#include <zcache.h>\nint main() { return !zc_text(zc_version()).length; }\n")
    strict = ["-std=c++11", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    run("c++", *strict, source, "-o", program, *flags(prefix, "--cflags", "--libs"))
    run(program, LD_LIBRARY_PATH=str(prefix / "lib"))


@pytest.mark.parametrize(("library", "table"), [("libzcache.so", "-D"), ("libzcache.a", "-g")])
def test_the_libraries_export_only_their_own_names(prefix, library, table):
    listing = run("nm", table, "--defined-only", prefix / "lib" / library)
    names = [line.split()[2] for line in listing.splitlines() if len(line.split()) == 3]
    assert "zc_open" in names
    assert [name for name in names if not name.startswith("zc_")] == []


def test_the_shared_library_has_its_soname_and_all_that_the_header_declares(prefix):
    library = prefix / "lib/libzcache.so"
    assert "soname: [libzcache.so.0]" in run("readelf", "-d", library)
    header = run("cc", "-E", "-P", prefix / "include/zcache.h")
    declared = set(re.findall(r"^(?!static|typedef)\w[^(\n]*\b(zc_\w+)\(", header, re.MULTILINE))
    assert set(run("nm", "-D", "--defined-only", "-j", library).split()) == declared


def commands_of(program):
    listing = run(program, "--help").partition("Commands:\n")[2].partition("\n\n")[0]
    return [re.match(r"  ([a-z-]+( [a-z]+)?) ", row)[1].split() for row in listing.splitlines()]


@pytest.mark.parametrize("name", ["zcached", "zcache"])
def test_the_manual_page_says_all_that_the_help_does(prefix, name):
    program, page = prefix / "bin" / name, prefix / f"share/man/man1/{name}.1"
    assert not run("sh", "-c", 'groff -man -ww -z "$0" 2>&1', page)
    shown = " ".join(run("man", "--no-hyphenation", "-l", page, MANWIDTH="200", LC_ALL="C").split())
    for command in [[], *commands_of(program)]:
        for line in run(program, *command, "--help").splitlines():
            if not line.endswith(":"):
                assert " ".join(re.sub("^[Uu]sage:", "", line).split()) in shown


def completions(prefix, line):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        compopt() { echo FILES; }
        _zcache "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
    words = line.split(" ")
    source = prefix / "share/bash-completion/completions" / words[0]
    return run("bash", "-c", script, source, *words, PATH=f"{prefix}/bin:/usr/bin:/bin").split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("zcache sta", ["status"]),
        ("zcache --cache stock --json hot", ["hotkeys"]),
        ("zcache --cache set hot", ["hotkeys"]),
        ("zcache cache c", ["clear", "create"]),
        ("zcache cache create pages --pol", ["--policy"]),
        ("zcache get set --tt", []),
        ("zcache set greeting --tt", ["--ttl"]),
        ("zcache get ", []),
        ("zcache --nodes ", []),
        ("zcache load ", ["FILES"]),
        ("zcached --data-dir ", ["FILES"]),
        ("zcached --max-", ["--max-entries", "--max-memory"]),
        ("zcached --ver", ["--version"]),
    ],
)
def test_bash_completes(prefix, line, expected):
    assert completions(prefix, line) == expected


def test_the_service_s_defaults_name_real_flags(prefix):
    variables = re.findall(r"ZCACHE_(\w+)=", (ROOT / "packaging/debian/zcache.default").read_text())
    named = {"--" + variable.lower().replace("_", "-") for variable in variables}
    assert named and named <= set(completions(prefix, "zcached --"))


def test_destdir_stages_the_files_with_no_trace_in_them_and_uninstall_removes_them(tmp_path):
    install("PREFIX=/usr", f"DESTDIR={tmp_path}")
    assert run(tmp_path / "usr/bin/zcached", "--version")
    assert run(tmp_path / "usr/bin/zcache", "--version")
    assert (tmp_path / "usr/include/zcache.h").is_file()
    assert str(tmp_path) not in (tmp_path / "usr/lib/pkgconfig/zcache.pc").read_text()

    run("make", "-C", ROOT, "uninstall", "PREFIX=/usr", f"DESTDIR={tmp_path}")
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == []


def test_read_through_reads_sqlite_once_for_each_change(prefix, node, tmp_path):
    program = tmp_path / "read_through"
    source = ROOT / "client/examples/read_through.c"
    run(
        "cc",
        "-Wall",
        "-Werror",
        source,
        "-o",
        program,
        *flags(prefix, "--cflags", "--libs", "sqlite3"),
    )

    def shop(*words):
        """Its exit status, what it printed, and whether it read the database."""
        done = subprocess.run(
            [program, node.address, tmp_path / "shop.db", *words],
            env={"LD_LIBRARY_PATH": str(prefix / "lib")},
            capture_output=True,
            text=True,
            check=False,
        )
        return done.returncode, done.stdout.strip(), "reading the database" in done.stderr

    assert [shop("get", "tea") for _ in range(2)] == [(1, "", True), (1, "", False)]
    for price in ("4.50", "5.00"):
        assert shop("set", "tea", price) == (0, "", False)
        assert [shop("get", "tea") for _ in range(2)] == [(0, price, True), (0, price, False)]
