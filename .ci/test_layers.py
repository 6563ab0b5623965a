"""The layering lint refuses each kind of fault."""

import subprocess
from pathlib import Path

import pytest

TABLE = """
| `common/logic/` | its job | none |
| `common/edge/` | its job | yes |
| `common/more/` | its job | none |
| `worker-agent/` | its job | yes |
| `hub/` | its job | yes |
"""
SOUND = {
    "docs/architecture.md": TABLE,
    "common/logic/a.h": "// Not a call: steady_clock::now()",
    "common/logic/b.h": '#include "common/logic/a.h"',
    "common/edge/c.h": '#include <fstream>\n#include "common/logic/b.h"',
    "common/more/d.h": "",
    "worker-agent/e.h": "",
    "hub/f.h": '#include "common/edge/c.h"',
}


def lint(root, files):
    for name, text in (SOUND | files).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    return subprocess.run([Path(__file__).with_name("layers.py"), root], capture_output=True, text=True)


def test_a_sound_tree_passes(tmp_path):
    assert lint(tmp_path, {}).returncode == 0


@pytest.mark.parametrize("files, words", [
    ({"common/logic/a.cpp": '#include "common/more/d.h"'}, "whose folder is not above its own"),
    ({"hub/f.cpp": '#include "worker-agent/e.h"'}, "belongs to the other program"),
    ({"common/more/d.cpp": '#include "common/edge/c.h"'}, "whose folder does I/O"),
    ({"common/logic/a.cpp": "auto now = std::chrono::steady_clock::now();"}, "has steady_clock::now"),
    ({"common/logic/a.cpp": "#include <fstream>"}, "has #include <fstream>"),
    ({"common/logic/a.cpp": '#include "common/logic/b.h"'}, "in a cycle"),
    ({"common/new/g.h": ""}, "is not in the table"),
    ({f"hub/{number}.h": "" for number in range(40)}, "has 41 C++ files"),
])
def test_a_fault_is_named(tmp_path, files, words):
    done = lint(tmp_path, files)
    assert done.returncode == 1 and words in done.stdout, done.stdout
