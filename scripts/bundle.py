"""bundle.py DIRECTORY: copies the libraries that the portable command needs into its prefix, with their licences.

portable.sh describes the directory.
"""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# Debian's copyright files only refer to these texts, and version 3 of the LGPL only adds to the GPL.
COMMON_LICENSES = {"LGPL-2.1": ["LGPL-2.1"], "LGPL-3.0": ["LGPL-3", "GPL-3"], "GPL-2.0": ["GPL-2"]}
# conda-forge's package of PCRE2 has only a file that refers to the licence.
MISSING_TEXTS = {"pcre2": [Path("/usr/share/doc/libpcre2-8-0/copyright")]}

INTRODUCTION = """# Bundled libraries

The `leaktrace` command is linked dynamically with the libraries in `lib/leaktrace`. You may replace any of them with
your own build of the same name. They are never loaded into a checked program; `libleaktrace.so` does not use them.

Each has a folder here with its licence. A `recipe` folder has the patches and the script with which it was built.
"""


@dataclass
class Origin:
    """A package that has libraries."""

    name: str
    version: str
    license: str
    source: str
    libraries: dict[str, Path]
    documents: list[Path]


def conda_origin(record: Path) -> Origin:
    """Its files are those that were published: in the installed ones, conda has written the build tree's path."""
    facts = json.loads(record.read_text())
    package = Path(facts["extracted_package_dir"])
    recipe = package / "info/recipe"
    rendered = [path for path in (recipe / "rendered_recipe.yaml", recipe / "meta.yaml") if path.exists()]
    url = re.search(r"^ *source:\n(?:.*\n)*?[ -]*url:[\s-]*(\S+)", rendered[0].read_text(), re.M) if rendered else None
    documents = [path for path in package.glob("info/licenses/**/*") if path.is_file()]
    documents += MISSING_TEXTS.get(facts["name"], [])
    return Origin(facts["name"], facts["version"], facts.get("license", ""),
                  f"{url[1]}, as built by conda-forge ({facts['fn']})" if url else "",
                  {path.name: path for path in package.glob("lib/*.so*")},
                  documents + [recipe] if "GPL" in facts.get("license", "") else documents)


def debian_origin(note: Path) -> Origin:
    """Reads what debian_note has written."""
    version, license, *names = note.read_text().splitlines()
    return Origin(note.stem, version, license,
                  f"Debian's source package, from its archive or its snapshots: `apt-get source {note.stem}={version}`",
                  {name: note.parent.parent / "lib" / name for name in names}, [note.with_suffix("") / "copyright"])


def needed_libraries(file: Path, origins: list[Origin], glibc: Path, found: dict[str, Origin]) -> None:
    """Adds those that a file needs, and those that they need, but not glibc's."""
    for name in subprocess.check_output(["patchelf", "--print-needed", file], text=True).split():
        if name in found or (glibc / name).exists():
            continue
        origin = next((origin for origin in origins if name in origin.libraries), None)
        if not origin:
            sys.exit(f"{file} needs {name}, which none of the fetched packages has")
        found[name] = origin
        needed_libraries(origin.libraries[name], origins, glibc, found)


def copy_license(origin: Origin, folder: Path) -> None:
    if not (origin.license and origin.source and origin.documents):
        sys.exit(f"cannot bundle {origin.name}: its package does not give its licence or its source")
    texts = [Path("/usr/share/common-licenses", name) for license, names in COMMON_LICENSES.items()
             if license in origin.license for name in names]
    folder.mkdir(parents=True)
    for path in origin.documents + texts:
        if path.is_dir():
            shutil.copytree(path, folder / path.name)
        else:
            shutil.copyfile(path, folder / path.name)


def main(directory: Path) -> None:
    origins = [*map(debian_origin, directory.glob("debian/origins/*.txt")),
               *map(conda_origin, directory.glob("conda/conda-meta/*.json"))]
    libraries, licenses = directory / "prefix/lib/leaktrace", directory / "prefix/share/licenses/leaktrace"
    found: dict[str, Origin] = {}
    needed_libraries(directory / "prefix/bin/leaktrace", origins, directory / "sysroot/lib64", found)

    libraries.mkdir(exist_ok=True)
    for name, origin in found.items():
        shutil.copyfile(origin.libraries[name], libraries / name)
        (libraries / name).chmod(0o755)
    text = INTRODUCTION
    for _, origin in sorted({origin.name: origin for origin in found.values()}.items()):
        copy_license(origin, licenses / origin.name)
        names = ", ".join(f"`{name}`" for name in sorted(found) if found[name] is origin)
        text += (f"\n## {origin.name} {origin.version}\n\n"
                 f"- Files: {names}\n- Licence: {origin.license}\n- Source: {origin.source}\n")
    (licenses / "BUNDLED.md").write_text(text)
    shutil.copyfile(Path(__file__).parent.parent / "LICENSE", licenses / "LICENSE")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
