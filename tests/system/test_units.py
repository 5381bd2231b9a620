"""The systemd units, as far as they can be judged without booting them. tests/install/package boots them."""

import subprocess

import pytest

from servers import ROOT
from shop import BIN

UNITS = ["orderq-api.service", "orderq-producer.service", "orderq-worker.service", "orderq-worker@.service"]


def text_of(unit):
    return (ROOT / "systemd" / unit).read_text()


def analyze(*arguments):
    done = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("unit", UNITS)
def test_systemd_accepts_every_line(unit, tmp_path):
    (tmp_path / "bin").symlink_to(BIN)
    (tmp_path / unit).write_text(text_of(unit).replace("=/usr/bin/", f"={tmp_path}/bin/"))
    analyze("verify", "--man=no", "--recursive-errors=no", tmp_path / unit)  # by default, a misspelt key passes


@pytest.mark.parametrize("unit", UNITS)
def test_exposure_is_at_most_2(unit):
    analyze("security", "--offline=true", "--threshold=20", ROOT / "systemd" / unit)


def test_units_share_one_restart_policy_and_sandbox():
    assert len({text_of(unit).split("LoadCredential=")[1] for unit in UNITS}) == 1
