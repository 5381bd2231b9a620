"""The released programs, built from git, to upgrade from and to measure against."""

import fcntl
import os
import subprocess
import tempfile
import unittest

from servers import ROOT

COMMIT = "f1f6a4e7725ba4b96e43ab501614b473a9b188a6"
FOLDER = ROOT / "build-released" / COMMIT[:7]
GIT = ["git", "-C", ROOT]


class NotInGit(unittest.SkipTest):
    """A shallow clone, or a copy of the sources without their history. It skips the test that meets it."""


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def released_text(path):
    return _run(*GIT, "show", f"{COMMIT}:{path}")


def released_bin():
    """Returns the folder of the programs, for a Shop's `bin`. The first caller builds them, and others wait."""
    if subprocess.run([*GIT, "cat-file", "-e", f"{COMMIT}^{{commit}}"], capture_output=True).returncode:
        raise NotInGit(f"git has no commit {COMMIT[:7]}, which is the release")
    FOLDER.mkdir(parents=True, exist_ok=True)
    with open(FOLDER / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (FOLDER / "bin").exists():
            with tempfile.TemporaryDirectory(dir=FOLDER) as source:
                _run(*GIT, "archive", "--output", f"{source}/source.tar", COMMIT)
                _run("tar", "-C", source, "-xf", f"{source}/source.tar")
                _run("cmake", "-S", source, "-B", f"{source}/build", "-DCMAKE_BUILD_TYPE=Release")
                _run("cmake", "--build", f"{source}/build", "--parallel", str(os.cpu_count()))
                os.rename(f"{source}/build/bin", FOLDER / "bin")
    return FOLDER / "bin"
