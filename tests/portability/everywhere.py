"""`make portability`: runs checksums.py on other Pythons, other numpys and an emulated aarch64."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
CHECK = Path(__file__).with_name("checksums.py")
OTHERS = ["pyzmq", "xxhash"]
MATRIX = [
    ("3.11", ["numpy==2.0.0"]),
    ("3.11", ["numpy", "llvmlite==0.45.0"]),
    ("3.12", ["numpy"]),
    ("3.13", ["numpy", "llvmlite"]),
]
ARM_PACKAGES = (
    "python3.11-minimal libpython3.11-minimal libpython3.11-stdlib libc6 libgcc-s1 libstdc++6 "
    "zlib1g libexpat1 libffi8 libssl3 libbz2-1.0 liblzma5 libuuid1"
)


def run(*command, **options):
    subprocess.run(list(map(str, command)), check=True, **options)


def python(version):
    found = [
        *sorted(Path.home().glob(f".pyenv/versions/{version}.*/bin/python")),
        shutil.which(f"python{version}"),
    ]
    return found[0] or sys.exit(f"Python {version} is neither on the path nor in pyenv")


def check(interpreter, packages, **environment):
    run(*interpreter, CHECK, env=os.environ | {"PYTHONPATH": f"{ROOT}:{packages}", **environment})


def install(interpreter, folder, *arguments):
    run(
        interpreter,
        "-m",
        "pip",
        "install",
        "-q",
        "--disable-pip-version-check",
        "--target",
        folder,
        *arguments,
    )


def aarch64(folder):
    """Debian's packages are unpacked here, not installed, and apt's own lists are left alone."""
    for part in ("lists/partial", "debs", "root"):
        (folder / part).mkdir(parents=True)
    settings = [f"Dir::State::Lists={folder}/lists", f"Dir::Cache={folder}", "APT::Architectures::=arm64"]
    apt = ["apt-get", "-qq", *(f"-o{setting}" for setting in (*settings, "APT::Sandbox::User=root"))]
    run(*apt, "update")
    run(
        *apt,
        "download",
        "qemu-user-static",
        *(f"{name}:arm64" for name in ARM_PACKAGES.split()),
        cwd=folder / "debs",
    )
    for package in (folder / "debs").iterdir():
        run("dpkg-deb", "-x", package, folder / "root")
    platforms = [f"--platform=manylinux{tag}_aarch64" for tag in ("_2_28", "2014")]
    install(python("3.11"), folder / "packages", *platforms, "--only-binary=:all:", "numpy", *OTHERS)
    root = folder / "root"
    emulated = [root / "usr/bin/qemu-aarch64-static", "-L", root, root / "usr/bin/python3.11"]
    check(emulated, folder / "packages", PYTHONHOME=str(root / "usr"))


with tempfile.TemporaryDirectory() as scratch:
    for number, (version, packages) in enumerate(MATRIX):
        install(python(version), target := Path(scratch, str(number)), *packages, *OTHERS)
        check([python(version), "-S"], target)
    aarch64(Path(scratch, "arm"))
