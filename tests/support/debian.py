"""Debian packages, downloaded and unpacked into the user's cache. Nothing is installed."""

import fcntl
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"

# apt keeps the machine's proxy settings, but none of its state, hooks or extra indexes.
APT_CONFIG = """
Dir::Etc::SourceList "{folder}/sources.list";
Dir::Etc::SourceParts "-";
Dir::Etc::Preferences "-";
Dir::Etc::PreferencesParts "-";
Dir::State::Lists "{folder}/lists";
Dir::State::status "/dev/null";
Dir::Cache "{folder}/cache";
APT::Sandbox::User "root";
Acquire::Languages "none";
Acquire::Retries "3";
#clear APT::Update;
#clear Acquire::IndexTargets::deb::DEP-11;
#clear Acquire::IndexTargets::deb::DEP-11-icons;
#clear Acquire::IndexTargets::deb::DEP-11-icons-small;
"""


def unpacked(*packages, suite=None):
    """A folder holding the files of `packages`, without their dependencies. Do not write to it.

    `suite` is a Debian release's code name; the default is the machine's own.
    """
    system = platform.freedesktop_os_release()
    if not shutil.which("apt-get") or system["ID"] != "debian":
        pytest.skip(f"{', '.join(packages)} can only be fetched with apt, on Debian")
    suite = suite or system["VERSION_CODENAME"]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "accelplane" / "debian" / f"{suite}-{platform.machine()}"
    target = folder / "unpacked" / "_".join(sorted(packages))
    target.parent.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not target.exists():
            _fetch(packages, private_apt(folder, suite), folder, target)
    return target


def mirror():
    own_suite = platform.freedesktop_os_release()["VERSION_CODENAME"]
    fields = "--format=$(RELEASE) $(REPO_URI)"
    for line in run("apt-get", "indextargets", "--no-release-info", fields).splitlines():
        release, _, address = line.partition(" ")
        if release in (own_suite, "stable", "oldstable"):
            return address
    pytest.skip(f"this machine's apt sources name no mirror for {own_suite}")


def private_apt(folder, suite):
    """The command for an up-to-date apt that keeps all its state in `folder`."""
    for name in ("lists/partial", "cache"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror()} {suite} main\n")
    (folder / "apt.conf").write_text(APT_CONFIG.format(folder=folder))
    apt = ("apt-get", "--quiet", "--config-file", folder / "apt.conf")
    run(*apt, "update", "--error-on=any")
    return apt


def _fetch(packages, apt, folder, target):
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        run(*apt, "download", *packages, cwd=scratch)
        files = Path(scratch, "files")
        for package in Path(scratch).glob("*.deb"):
            run("dpkg-deb", "--extract", package, files)
        files.rename(target)  # so an interrupted run leaves nothing that looks complete


def run(*argv, cwd=None):
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode:
        pytest.fail(f"{' '.join(map(str, argv))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout
