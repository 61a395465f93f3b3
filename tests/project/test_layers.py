"""scripts/layers.py, the linter that keeps includes pointing one way."""

import sys

import pytest

import harness


@pytest.mark.parametrize("name, text, complaint", [
    ("runtime/scan/a.c", '#include "runtime/blocks/index.h"\n#include "common/text.h"', ""),
    ("runtime/blocks/a.c", '#include "runtime/blocks/table.h"\nint k = heap.kind;', ""),
    ("tool/render/a.c", '#include "tool/render/text/report.h"', ""),
    ("runtime/blocks/a.c", '#include "runtime/record/thread.h"', "runtime/blocks/ may not use runtime/record/"),
    ("tool/render/text/a.c", '#include "tool/render/formats.h"', "tool/render/text/ may not use tool/render/"),
    ("tool/run/a.c", '#include "runtime/os/system.h"', "tool/run/ may not use runtime/os/"),
    ("common/a.c", '#include "tool/base/lines.h"', "common/ may not use tool/base/"),
    ("runtime/scan/a.c", '#include "runtime/blocks/table.h"', "private to runtime/blocks/"),
    ("runtime/scan/a.c", "int k = heap.kind;", "names heap.kind"),
    ("runtime/new/a.c", "", "not in the layout"),
])
def test_layers(tmp_path, name, text, complaint):
    source = tmp_path / "src" / name
    source.parent.mkdir(parents=True)
    source.write_text(text)
    result = harness.execute([sys.executable, harness.ROOT / "scripts/layers.py", f"src/{name}"], tmp_path)
    assert result.status == (1 if complaint else 0)
    assert complaint in result.stderr
