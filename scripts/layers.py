"""Checks that includes point one way: layers.py FILE..., with names relative to the project's root.

The order of the folders is that of the tables under "Layout" in docs/design.md.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

DESIGN = Path(__file__).resolve().parent.parent / "docs/design.md"
# The allocator's kind and the blocks' records. Inline functions bring them in, so names are checked too.
BLOCKS = "runtime/blocks/"
PRIVATE_HEADER = re.compile(BLOCKS + r"(table\.h|\w+/)")
PRIVATE_NAME = re.compile(r"\b(?:heap\.\w+|heap_kind|HEAP_(?:GLIBC|\w+MALLOC|UNKNOWN)|"
                          r"(?:table|native|cell|builtin|slab)_\w+(?=\())")


def layer_of(name: str, layers: list[str]) -> str | None:
    enclosing = [layer for layer in layers if name.startswith(layer)]
    return max(enclosing, key=len) if enclosing else None


def may_include(layer: str, other: str, layers: list[str]) -> bool:
    sides = {name.startswith("runtime/") for name in (layer, other)}
    return other == "common/" or (len(sides) == 1 and layers.index(other) <= layers.index(layer))


def complaints(name: str, text: str, layers: list[str]) -> Iterator[str]:
    """`name` is relative to src/, as includes are."""
    layer = layer_of(name, layers)
    if not layer:
        yield "its folder is not in the layout in docs/design.md"
        return
    is_outside_blocks = name.startswith("runtime/") and not name.startswith(BLOCKS)
    for header in re.findall(r'^\s*#\s*include ["<]([^">]+)', text, re.MULTILINE):
        other = layer_of(header, layers)
        if ".." in header:
            yield f"includes {header} by a relative path"
        elif other and not may_include(layer, other, layers):
            yield f"includes {header}, but {layer} may not use {other}"
        elif is_outside_blocks and PRIVATE_HEADER.match(header):
            yield f"includes {header}, which is private to {BLOCKS}"
    if is_outside_blocks:
        for private in PRIVATE_NAME.findall(re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)):
            yield f"names {private}, which is private to {BLOCKS}"


def main() -> int:
    layers = re.findall(r"^\| `src/([\w/.]+)` \|", DESIGN.read_text(), re.MULTILINE)
    found = [f"{name}: {complaint}" for name in sys.argv[1:] if name.startswith("src/")
             for complaint in complaints(name.removeprefix("src/"), Path(name).read_text(), layers)]
    for line in found:
        print(line, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
