"""The examples in the README and docs/ run as they are written, and the links lead somewhere.

A page's blocks run in order, against a node of its own. An `sh` block must succeed, a `console`
block must print what it shows, `c` and `python` blocks are programs, a `jsonl` block is a dump that
must load, and promtool must accept `yaml` and `promql`.
"""

import json
import re
import shlex
from pathlib import Path

import pytest
from harness import BUILD, CLIENTS_PYTHON, ROOT, free_port

HELPERS = Path(__file__).parent / "manual"
RELEASE = BUILD.parent if BUILD.name in ("asan", "tsan") else BUILD
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
C_FUNCTION = re.compile(r"^static [^\n]*(?:}$|{$.*?^}$)", re.MULTILINE | re.DOTALL)

# Their examples build, install or measure the product, which other checks do.
NOT_RUN = {"architecture", "docker", "install", "performance", "testing"}


def blocks(page):
    return BLOCK.findall(page.read_text())


WITH_EXAMPLES = [
    page
    for page in PAGES
    if page.stem not in NOT_RUN and any(language for language, _ in blocks(page))
]


def localized(text, port, http_port, zookeeper):
    """With this test's own addresses and folder in place of the manual's."""
    for pattern, own in {
        r"\b742[012]\b": str(port),
        r"\b842[012]\b": str(http_port),
        r"(?<!DNS:)\bcache[123]\b|\b0\.0\.0\.0\b": "127.0.0.1",
        r"zk1,zk2,zk3": f"{zookeeper.address}/manual-{port}",
        r"/etc/zcache/|/var/lib/": "./",
        r"\bbuild/zcache\b": "zcache",
        r"\$\(pkg-config --cflags --libs zcache\)": "$LIBRARY_FLAGS",
    }.items():
        text = re.sub(pattern, own, text)
    return text


def transcript_as_shell(text):
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", text, re.MULTILINE)
    return "".join(
        f"{{ {command}}} >printed 2>&1 || true\n"
        f'diff <(echo {shlex.quote(shown.rstrip())}) <(echo "$(<printed)")\n'
        for command, shown in steps
    )


def program_as_shell(examples, folder):
    text = "".join(f"{{\n{example}}}\n" for example in examples).replace("#include <zcache.h>", "")
    (folder / "functions.inc").write_text("\n".join(C_FUNCTION.findall(text)))
    (folder / "statements.inc").write_text(C_FUNCTION.sub("", text))
    return (
        "zcache processor put deposit deposit.lua\n"
        f"cc -Werror -I. -xc {shlex.quote(str(HELPERS / 'frame.c.in'))} $LIBRARY_FLAGS\n"
        "./a.out\n"
    )


def page_as_shell(examples, folder):
    script = ""
    for language, text in examples:
        if language == "sh" and not text.startswith("make "):
            script += text
        elif language == "console":
            script += transcript_as_shell(text)
        elif language == "python":
            script += f"{shlex.quote(str(CLIENTS_PYTHON))} -c {shlex.quote(text)}\n"
        elif language == "yaml":
            script += f"promtool check config --syntax-only <(echo {shlex.quote(text)})\n"
        elif language == "promql":
            rules = {"groups": [{"name": "manual", "rules": [{"record": "r", "expr": text}]}]}
            script += f"promtool check rules <(echo {shlex.quote(json.dumps(rules))})\n"
        elif language == "jsonl":
            script += f"zcache load - <<<{shlex.quote(text)}\n"
    in_c = [text for language, text in examples if language == "c"]
    return script + (program_as_shell(in_c, folder) if in_c else "")


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.stem)
def test_the_examples_run(lab, zookeeper, tmp_path, page):
    port, http_port = free_port(), free_port()
    examples = [(kind, localized(text, port, http_port, zookeeper)) for kind, text in blocks(page)]
    (tmp_path / "client").symlink_to(ROOT / "client")
    (tmp_path / "deposit.lua").write_text(dict(blocks(ROOT / "docs/processors.md"))["lua"])
    certificates = next(text for _, text in blocks(ROOT / "docs/tls.md") if "openssl req" in text)
    script = page_as_shell(examples, tmp_path)
    if "--tls-cert" in script:
        script = certificates + script
    done = lab.run(
        "/bin/bash",
        "-c",
        f". {shlex.quote(str(HELPERS / 'prelude.sh'))}\nzcached\nfurnish\nset -v\n{script}",
        cwd=tmp_path,
        errors="replace",
        env={
            "PROGRAMS": str(BUILD),
            "PORT": str(port),
            "HTTP_PORT": str(http_port),
            "ZCACHE_NODES": f"127.0.0.1:{port}",
            "LIBRARY_FLAGS": f"-Iclient/include -L{RELEASE} -lzcache",
            "LD_LIBRARY_PATH": str(RELEASE),
        },
    )
    assert done.returncode == 0, done.stdout[-1000:] + done.stderr[-1000:]


def test_the_ttl_rules_in_the_table_run_without_errors(node):
    table = (ROOT / "docs/ttl-rules.md").read_text().split("| rule | effect |")[1].split("\n\n")[0]
    ttls = []
    for rule in re.findall(r"^\| `(.*?)` \|", table, re.MULTILINE):
        node.call("ZC.CACHE", "SET", "default", "DEFAULT-TTL", "1d", "TTL-RULE", rule)
        node.call("SET", "session:1", '{"cache": {"seconds": 7200}, "private": 1, "tier": "gold"}')
        ttls.append(node.call("TTL", "session:1"))
    assert ttls == pytest.approx([1800, 7200, -2, 3600, 86400], rel=0.11)


def code_in(*names):
    """The words that those pages set as code, outside their examples."""
    text = "".join(prose(ROOT / f"docs/{name}.md") for name in names)
    return set(re.findall(r"[\w.-]+", " ".join(re.findall(r"`(.*?)`", text, re.DOTALL))))


def test_every_flag_and_command_is_in_the_manual(lab, node):
    flags = set(re.findall(r"^  (--[\w-]+) ", lab.run("zcached", "--help").stdout, re.MULTILINE))
    assert flags and flags - code_in("configuration", "security", "tls") == set()

    listed = lab.run("zcache", "--help").stdout.split("Examples:")[0]
    words = set(re.findall(r"^  ([\w-]+) ", listed, re.MULTILINE))
    assert words and words - code_in("cli", "tls") == {"--version"}

    commands = {name.decode().upper().split("|")[0] for name in node.call("COMMAND", "LIST")}
    assert commands and commands - code_in("redis") == set()


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_to_every_page():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in prose(PAGES[0])] == []
