"""The examples in README.md and docs/, as a reader would try them.

Each page runs from top to bottom in a scratch folder that holds examples/ and configs/.

| Block                          | What happens                                                  |
|--------------------------------|---------------------------------------------------------------|
| first line `# file: NAME`      | It is saved under that name (`// file: NAME` too)             |
| ```console                     | Each line after `$ ` is run by the shell, and must print the  |
|                                | lines below it, if any. A line `...` stands for any others    |
| ```python                      | It is run, after the page's earlier ones                      |
| ```sh, or any other            | It is not run, but `ulpcheck` commands in it must parse       |

A command must exit 0, or end in `# exits N`. One that ends in `# needs NAME` is left out where
there is no such program, module or library.
"""

import ctypes.util
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from ulpcheck.cli import COMMANDS, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_FILE = re.compile(r"(?:#|//) file: (\S+)\n")
_COMMAND = re.compile(
    rf"^(?:\$ |\s*(?:- )?run: )?(?:\S*/)?ulpcheck ({'|'.join(COMMANDS)})\b(.*)", re.M
)


def blocks(page):
    return _BLOCK.findall(page.read_text(encoding="utf-8"))


def is_present(name):
    is_module = name.isidentifier() and importlib.util.find_spec(name)
    return bool(is_module or shutil.which(name) or ctypes.util.find_library(name))


def assert_printed(shown, printed):
    """Each run of shown lines is in the output, whole and in order."""
    rest = f"\n{printed}"
    for part in filter(None, (part.strip("\n") for part in re.split(r"(?m)^\.\.\.$", shown))):
        assert f"\n{part}\n" in rest, f"the manual shows\n{part}\nbut it printed\n{printed}"
        rest = rest.partition(part)[2]


def run_command(line, folder, shown=""):
    expected = re.search(r"#.*\bexits (\d+)", line)
    # Pages and plots have their own tests, and would triple the time of these.
    command = line.replace("ulpcheck run ", "ulpcheck run --jobs 1 --no-report ")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == int(expected[1] if expected else 0), f"{line}\n{done.stderr}"
    assert "Traceback" not in done.stderr, f"{line}\n{done.stderr}"
    assert_printed(shown, done.stdout + done.stderr)


@pytest.mark.parametrize("shown", ["Max 1.5", "Max 1.51\nc", "c\n...\na"])
def test_output_that_differs_from_the_manual_is_seen(shown):
    assert_printed("a\n...\nc", printed := "a\nMax 1.51\nb\nc\n")
    with pytest.raises(AssertionError, match="the manual shows"):
        assert_printed(shown, printed)


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    for name in ("examples", "configs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    script, absent = "", set()
    for language, text in blocks(page):
        if named := _FILE.match(text):
            (tmp_path / named[1]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / named[1]).write_text(text, encoding="utf-8")
        elif language == "python":
            script += f"{text}\n"
        elif language == "console":
            for exchange in re.split(r"(?m)^\$ ", text.replace("\\\n", ""))[1:]:
                line, _, shown = exchange.partition("\n")
                needs = re.findall(r"#.*\bneeds ([\w+.-]+)", line)
                missing = {name for name in needs if not is_present(name)}
                absent |= missing
                if not missing:
                    run_command(line, tmp_path, shown)
    if script:
        (tmp_path / "page.py").write_text(script, encoding="utf-8")
        run_command("python page.py", tmp_path)
    if absent:
        pytest.skip(f"the other examples passed, but some need {', '.join(sorted(absent))}")


def test_every_command_that_is_shown_parses():
    texts = [text for page in PAGES for _, text in blocks(page)]
    root = click.Context(main)
    for command in (main, *(main.get_command(root, name) for name in COMMANDS)):
        examples = re.findall(r"^ +(ulpcheck .*)", f"{command.help}\n{command.epilog}", re.M)
        assert examples, f"--help of {command.name} shows no example"
        texts += examples
    for name, rest in _COMMAND.findall("\n".join(texts).replace("\\\n", "")):
        words = shlex.split(re.split(r"\s[|>&;]", rest)[0], comments=True)
        parser = main.get_command(root, name)
        try:
            if "--help" not in words:
                parser.make_context(name, words, root)
        except click.UsageError as error:
            # A placeholder, such as N, stands for a value, and a file need not exist here.
            if not isinstance(error, click.BadParameter) or not re.search(
                r"'[A-Z/$][^']*'|does not exist", error.message
            ):
                pytest.fail(f"ulpcheck {name}{rest}: {error.format_message()}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", _BLOCK.sub("", page.read_text(encoding="utf-8")))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), f"{page.name} links to {file}"
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{page.name} links to {file}#{anchor}"
