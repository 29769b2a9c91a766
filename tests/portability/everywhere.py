"""`make portability`: holds other Pythons, numpys, processors and systems to the golden checksums.

Name some of the parts to run only those. Each is built in a scratch folder, and nothing else is changed.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CHECKSUMS = "tests/portability/checksums.py"
BASE = ["xxhash", "platformdirs"]
NETWORK = ["pyzmq", "rich"]
INTERNET = ["qh3", "spake2", "cryptography"]
TESTING = ["pytest", "pytest-timeout", "hypothesis", "mpmath", "fixedpoint"]
ARM_PACKAGES = (
    "python3.11-minimal libpython3.11-minimal libpython3.11-stdlib libc6 libgcc-s1 libstdc++6 "
    "zlib1g libexpat1 libffi8 libssl3 libbz2-1.0 liblzma5 libuuid1"
)
TOOLS = {
    "apt-get": "a Debian host",
    "dpkg-deb": "a Debian host",
    "wine": "Debian's packages wine and wine64",
    "wineserver": "Debian's packages wine and wine64",
    "micromamba": "it fetches Python for Windows from conda-forge",
    "node": "Node.js 20 or later",
    "npm": "it comes with Node.js",
}
COMMAND_TIMEOUT_S = 1200


class Broken(Exception):
    """A command of one part failed."""


def run(*command, cwd=ROOT, **variables):
    """Run a command without the caller's retick settings, which could turn a check off."""
    words = [str(word) for word in command]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RETICK_")}
    environment |= {name: str(value) for name, value in variables.items()}
    try:
        # The output goes through a pipe, because Python under wine cannot write to a redirected file.
        done = subprocess.run(
            words,
            cwd=cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=COMMAND_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired as error:
        raise Broken(str(error)) from None
    output = done.stdout.decode(errors="replace").strip()
    if done.returncode:
        raise Broken(f"{output}\n`{' '.join(words)}` ended with status {done.returncode}")
    return output


def check(label, *command, **variables):
    """Run a check, and show the last line that it printed."""
    last_line = run(*command, **variables).rpartition("\n")[2]
    print(f"  {label}: {last_line}", flush=True)


def find_python(version):
    in_pyenv = sorted(Path.home().glob(f".pyenv/versions/{version}.*/bin/python"))
    return in_pyenv[0] if in_pyenv else shutil.which(f"python{version}")


def conda_python(version, prefix, *options):
    run(
        "micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *options, f"python={version}", "pip"
    )


def python(version, folder):
    if found := find_python(version):
        return found
    conda_python(version, folder / f"python{version}")
    return folder / f"python{version}/bin/python"


def install(interpreter, target, *arguments):
    run(interpreter, "-m", "pip", "install", "--quiet", "--target", target, *arguments)


def install_for(platforms, version, target, *packages):
    """Install the wheels of another platform."""
    options = [f"--platform={platform}" for platform in platforms]
    install(sys.executable, target, *options, f"--python-version={version}", "--only-binary=:all:", *packages)


def pythons(folder):
    """The oldest numpy and llvmlite, and the Pythons between the oldest and the newest."""
    matrix = [
        ("3.11", ["numpy==2.0.0"], []),
        ("3.11", ["numpy", "llvmlite==0.45.0"], ["--compiled"]),
        ("3.12", ["numpy"], []),
        ("3.13", ["numpy", "llvmlite"], ["--compiled"]),
    ]
    for number, (version, packages, flags) in enumerate(matrix):
        interpreter = python(version, folder)
        target = folder / f"packages{number}"
        install(interpreter, target, *packages, *BASE)
        variables = {"PYTHONPATH": f"{ROOT}:{target}", "RETICK_CACHE": folder / f"cache{number}"}
        check("goldens", interpreter, "-S", CHECKSUMS, *flags, **variables)


def newest(folder):
    """Python 3.14 evaluates annotations lazily and has new bytecode, so more than the goldens is at stake."""
    run(python("3.14", folder), "-m", "venv", folder / "venv")
    interpreter = folder / "venv/bin/python"
    packages = ["numpy", "llvmlite", "typer", "pygame-ce", *INTERNET, *BASE, *NETWORK, *TESTING]
    run(interpreter, "-m", "pip", "install", "--quiet", *packages)
    variables = {"PYTHONPATH": ROOT, "RETICK_CACHE": folder / "cache"}
    check("goldens", interpreter, CHECKSUMS, "--compiled", **variables)
    pytest = [interpreter, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    check("the compiler's tests", *pytest, "tests/sim/compiler", **variables)
    check("the tests of retick play", *pytest, "tests/test_play.py", **variables)


def aarch64(folder):
    """Debian's packages are unpacked here, not installed, and apt's own lists are left alone."""
    for part in ("lists/partial", "debs", "root"):
        (folder / part).mkdir(parents=True)
    settings = [f"Dir::State::Lists={folder}/lists", f"Dir::Cache={folder}", "APT::Architectures::=arm64"]
    apt = ["apt-get", "-qq", *(f"-o{setting}" for setting in (*settings, "APT::Sandbox::User=root"))]
    run(*apt, "update")
    libraries = [f"{name}:arm64" for name in ARM_PACKAGES.split()]
    run(*apt, "download", "qemu-user-static", *libraries, cwd=folder / "debs")
    root = folder / "root"
    for package in (folder / "debs").iterdir():
        run("dpkg-deb", "-x", package, root)
    target = folder / "packages"
    install_for(["manylinux_2_28_aarch64", "manylinux2014_aarch64"], "3.11", target, "numpy", *BASE)
    emulated = [root / "usr/bin/qemu-aarch64-static", "-L", root, root / "usr/bin/python3.11"]
    check("goldens", *emulated, CHECKSUMS, PYTHONPATH=f"{ROOT}:{target}", PYTHONHOME=root / "usr")


def in_wine(path):
    return "Z:" + str(path).replace("/", "\\")


def windows(folder):
    home = folder / "python"
    target = folder / "packages"
    conda_python("3.12", home, "--platform", "win-64")
    (home / "DLLs/_wmi.pyd").unlink()  # wine lacks the service that it asks, and Python does without
    # A newer typer needs pydantic, which needs a system library that wine 8 lacks.
    packages = ["numpy", "llvmlite", "typer==0.16.0", "colorama", *BASE, *NETWORK]
    install_for(["win_amd64"], "3.12", target, *packages)
    variables = {
        "WINEPREFIX": folder / "wine",
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=;ucrtbase=n,b;winedbg.exe=",
        "WINEPATH": f"{in_wine(home)};{in_wine(home / 'Library/bin')}",
        "PYTHONPATH": f"{in_wine(ROOT)};{in_wine(target)}",
        "RETICK_CACHE": in_wine(folder / "cache"),
    }
    interpreter = ["wine", home / "python.exe"]
    retick = [*interpreter, "-m", "retick"]
    try:
        run("wine", "wineboot", "--init", **variables)
        run("wine", "winecfg", "-v", "win10", **variables)
        check("goldens", *interpreter, CHECKSUMS, RETICK_JIT="0", **variables)
        check("goldens", *interpreter, CHECKSUMS, "--compiled", **variables)
        check("goldens, from cached machine code", *interpreter, CHECKSUMS, "--compiled", **variables)
        check("a match of four processes", *retick, "match", "--peers", "4", "--frames", "300", **variables)
        check("retick check", *retick, "check", "arena", **variables)
    finally:
        stop = ["wineserver", "--kill"]  # only the server of this prefix
        subprocess.run(stop, env=os.environ | {"WINEPREFIX": str(folder / "wine")}, check=False)


def pyodide(folder):
    """Python in WebAssembly, whose numpy has 32-bit indices and no ZeroMQ."""
    run("npm", "install", "--prefix", folder, "pyodide@314")
    modules = folder / "node_modules"
    about = json.loads((modules / "pyodide/pyodide-lock.json").read_text())["info"]
    target = folder / "packages"
    platform = f"pyemscripten_{about['abi_version']}_wasm32"
    # An older pip holds the wheels' required version against its own Python, not the one that they are for.
    install_for([platform], about["python"], target, "--ignore-requires-python", "numpy", *BASE, *TESTING)
    interpreter = ["node", "tests/portability/pyodide.mjs", modules, target, ROOT]
    check("goldens", *interpreter, CHECKSUMS)
    check("local play and its replay", *interpreter, "tests/portability/offline.py")
    check("the tests of numbers, geometry and state", *interpreter, "tests/portability/narrow.py")


@dataclass(frozen=True)
class Part:
    run: Callable[[Path], None]
    tools: tuple[str, ...] = ()
    versions: tuple[str, ...] = ()

    def lacks(self):
        """What must be installed before this part can run."""
        for tool in self.tools:
            if not shutil.which(tool):
                yield f"{tool} on the path ({TOOLS[tool]})"
        for version in self.versions:
            if not find_python(version) and not shutil.which("micromamba"):
                yield f"python{version} on the path or in pyenv, or micromamba to fetch it"


PARTS = {
    "pythons": Part(pythons, versions=("3.11", "3.12", "3.13")),
    "newest": Part(newest, versions=("3.14",)),
    "aarch64": Part(aarch64, tools=("apt-get", "dpkg-deb")),
    "windows": Part(windows, tools=("wine", "wineserver", "micromamba")),
    "pyodide": Part(pyodide, tools=("node", "npm")),
}


def main(names):
    if unknown := [name for name in names if name not in PARTS]:
        sys.exit(f"there is no part {unknown[0]!r}; the parts are {', '.join(PARTS)}")
    if needs := [f"{name} needs {need}" for name in names for need in PARTS[name].lacks()]:
        ready = " ".join(name for name in names if not any(PARTS[name].lacks()))
        if ready:
            needs.append(f"To run the other parts: make portability ONLY='{ready}'")
        sys.exit("\n".join(needs))
    failed = []
    for name in names:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                PARTS[name].run(Path(scratch))
            except Broken as error:
                print(error, flush=True)
                failed.append(name)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:] or list(PARTS))
