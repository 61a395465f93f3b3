"""Runs clang-tidy on all cores: tidy.py BUILD_TREE FILE...

Files that Meson builds get their real flags. The programs that the tests compile get the tests' flags, and those
that are also built as a library are checked both ways.
"""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Test programs keep their frames with GCC's noipa.
TEST_FLAGS = ["-Iinclude", "-Wall", "-Wno-unknown-attributes"]
PACKAGES = {"<gio/": "gio-2.0", "<fontconfig/": "fontconfig", "<ruby.h>": "ruby", "<Python.h>": "python3"}
# By default the analyser follows over 50 times as many paths through each function, and CI would take too long.
ANALYSER_BUDGET = [f"--extra-arg={word}" for word in ("-Xclang", "-analyzer-config", "-Xclang", "max-nodes=4000")]


def include_flags(source: str) -> list[str] | None:
    """For the test programs that use another library. None if that is not installed."""
    if "<jni.h>" in source:
        javac = shutil.which("javac")
        include = Path(javac or "/").resolve().parent.parent / "include"
        return [f"-isystem{include}", f"-isystem{include}/linux"] if javac else None
    for header, package in PACKAGES.items():
        if header in source:
            found = subprocess.run(["pkg-config", "--cflags-only-I", package], capture_output=True, text=True,
                                   check=False)
            return None if found.returncode else [flag.replace("-I", "-isystem", 1) for flag in found.stdout.split()]
    return []


def commands(tree: Path, files: list[Path]) -> list[list[str]]:
    database = json.loads((tree / "compile_commands.json").read_text())
    built: dict[Path, dict[str, str]] = {}
    for entry in database:
        built.setdefault(Path(entry["directory"], entry["file"]).resolve(), entry)
    # clang-tidy would check a file once for each target that compiles it.
    (tree / "tidy").mkdir(exist_ok=True)
    (tree / "tidy/compile_commands.json").write_text(json.dumps(list(built.values())))

    result = []
    for file in files:
        tidy = ["clang-tidy", "--quiet", *ANALYSER_BUDGET, str(file)]
        if file.resolve() in built:
            result.append([*tidy, "-p", str(tree / "tidy")])
        # The rest of src/ is for another architecture.
        elif file.parts[0] != "src" and (includes := include_flags(file.read_text())) is not None:
            flags = [*TEST_FLAGS, *includes, "-std=gnu++17" if file.suffix == ".cpp" else "-std=gnu11"]
            variants: list[list[str]] = [[], ["-DLIB"]] if "#ifdef LIB\n" in file.read_text() else [[]]
            result += [[*tidy, "--", *flags, *variant] for variant in variants]
    return result


def passes(command: list[str]) -> bool:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, commands(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
