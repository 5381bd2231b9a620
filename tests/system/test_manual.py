"""The man pages and the bash completion keep up with the programs."""

import os
import re
import subprocess

import pytest

from servers import ROOT
from shop import BIN


def output_of(*command):
    environment = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("program", ["orderq-admin", "orderq-producer", "orderq-worker"])
def test_man_page_names_every_command_and_option(program):
    page = output_of("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=1000n", ROOT / f"docs/man/{program}.1")
    summary = output_of(program, "--help").partition("\nCommands")[2]
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?)", summary, re.MULTILINE)
    usages = "".join(output_of(program, *command.split(), "--help") for command in ["", *commands])
    names = {*commands, *re.findall(r"--[a-z-]+", usages)}

    assert len(names) > 3
    assert [name for name in names if name not in page] == []


@pytest.mark.parametrize("line, offered", [
    ("orderq-admin d", "dashboard dead"),
    ("orderq-admin goods ", "apply list restock"),
    ("orderq-admin --config a.yaml dead re", "retry"),
    ("orderq-admin goods apply ", ""),  # which leaves bash to offer files
    ("orderq-admin goods apply a.yaml --d", "--dry-run"),
    ("orderq-producer push --user push --g", "--goods"),
    ("orderq-worker --c", "--check --config"),
])
def test_completion(line, offered):
    press_tab = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                   _orderq "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}" """
    assert output_of("bash", "-c", press_tab, ROOT / "scripts/completion.bash", *line.split(" ")) == offered + "\n"
