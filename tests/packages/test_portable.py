"""The portable tarball, the wheel and the RPM, in roots that have only a glibc. scripts/test-packages runs these."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys

import pytest

import harness
from harness import BUILD, SUBJECTS

ARCHITECTURES = os.environ["ARCHITECTURES"].split()
OLDEST = "2.28"
GLIBC_FILES = re.compile(r"ld-.*\.so.*|lib(c|dl|m|pthread|rt|util)(-[\d.]+\.so|\.so\.\d)")
PLACE = "/opt/any where"

INLINED = """#include <stdlib.h>
void *volatile sink;
static inline __attribute__((always_inline)) void inlined(void) {
    sink = malloc(100);
}
int main(void) {
    inlined();
    sink = 0;
}
"""
THREADED = """#include <pthread.h>
#include <stdlib.h>
void *volatile sink;
void *work(void *unused) { sink = malloc(100); sink = 0; return 0; }
int main(void) { pthread_t thread; pthread_create(&thread, 0, work, 0); return pthread_join(thread, 0); }
"""
SHOWS_ITSELF = """#include <stdio.h>
int main(int count, char **words, char **variables) {
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int byte; (byte = getc(maps)) != EOF;) putchar(byte);
    while (*variables) puts(*variables++);
    return fclose(maps);
}
"""
CARELESS = """#include <stdlib.h>
int main(void) {
    volatile char *block = malloc(100);
    *block = 1;
    free((void *)block);
}
"""


def package(architecture, ending):
    (path,) = BUILD.glob(f"meson-dist/*{architecture}.{ending}")
    return path


def call(*command, directory=None):
    return subprocess.run(command, cwd=directory, check=True, text=True, stdout=subprocess.PIPE).stdout


class Root:
    """A file system with the loader and the C library of one release, and no program."""

    def __init__(self, path, architecture, release):
        self.path, self.architecture = path, architecture
        self.tools = BUILD / "portable" / architecture
        source = self.tools / ("sysroot/lib64" if release == OLDEST else f"glibc/{release}/root")
        for name in ("usr/lib", "usr/lib64", "proc", "dev", "tmp", "work"):
            (path / name).mkdir(parents=True)
        for name in ("lib", "lib64"):
            (path / name).symlink_to(f"usr/{name}")
        for file in next(source.rglob("libc.so.6")).parent.iterdir():
            if GLIBC_FILES.fullmatch(file.name):
                copy = path / ("usr/lib64" if release == OLDEST else "usr/lib") / file.name
                if file.is_symlink():
                    copy.symlink_to(file.resolve().name)
                else:
                    shutil.copy(file, copy)
        (loader,) = path.glob("usr/lib*/ld-linux*")
        other = "lib" if loader.parent.name == "lib64" else "lib64"
        (path / "usr" / other / loader.name).symlink_to(f"../{loader.parent.name}/{loader.name}")
        self.command = None

    def compile(self, name, source, *flags):
        (self.path / f"work/{name}.c").write_text(source)
        call(self.tools / "gcc", "-O2", "-g", "-w", "-pthread", f"-fdebug-prefix-map={self.path}=", *flags,
             f"{name}.c", "-o", name, directory=self.path / "work")

    def execute(self, *command, env=None):
        settings = [word for name, value in (env or {}).items() for word in ("--setenv", name, value)]
        return harness.execute(["bwrap", "--bind", self.path, "/", "--bind", "/proc", "/proc", "--dev", "/dev",
                                "--chdir", "/work", *settings, *command], self.path)

    def check(self, *words, verb="run", env=None):
        result = self.execute(self.command, verb, "--output", "out.json", *words, env=env)
        assert (self.path / "work/out.json").exists(), result.stderr
        result.reports = [json.loads((self.path / "work/out.json").read_text())]
        return result

    def install_tarball(self):
        (self.path / PLACE[1:]).mkdir(parents=True)
        call("tar", "-xf", package(self.architecture, "tar.gz"), "--strip-components=1", "-C", self.path / PLACE[1:])
        self.command = f"{PLACE}/bin/leaktrace"

    def install_wheel(self):
        """pip runs outside, since the root has no Python."""
        call(sys.executable, "-m", "venv", "--without-pip", self.path / "environment")
        call("env", f"_PYTHON_HOST_PLATFORM=linux-{self.architecture}", sys.executable, "-m", "pip", "--python",
             self.path / "environment", "install", "--quiet", "--no-index", package(self.architecture, "whl"))
        self.command = "/environment/bin/leaktrace"

    def install_rpm(self):
        """The root's glibc is in no database."""
        call("rpm", "--install", "--root", self.path, "--dbpath=/rpm", "--nodeps", "--ignorearch",
             package(self.architecture, "rpm"))
        self.command = "/usr/bin/leaktrace"


@pytest.fixture(params=ARCHITECTURES)
def architecture(request):
    return request.param


@pytest.fixture
def root(architecture, tmp_path):
    """The oldest glibc, with the tarball."""
    made = Root(tmp_path / "root", architecture, OLDEST)
    made.install_tarball()
    return made


def leak_stack(result):
    assert result.status == 23, result.stderr
    (leak,) = result.report["leaks"]
    return [(frame.get("function"), frame.get("line")) for frame in leak["stack"]]


@pytest.mark.parametrize("release", [OLDEST, *os.environ["SUITES"].split()])
@pytest.mark.parametrize("kind", ["tarball", "wheel", "rpm"])
def test_a_leak_fails_with_its_source_line_and_a_clean_program_passes(architecture, release, kind, tmp_path):
    root = Root(tmp_path / "root", architecture, release)
    getattr(root, f"install_{kind}")()
    root.compile("leaky", (SUBJECTS / "leaky.c").read_text())
    root.compile("clean", (SUBJECTS / "leaky.c").read_text(), "-DCLEAN")
    result = root.check("./leaky")
    assert leak_stack(result) == [("lose_block", 9), ("main", 18)]
    assert "9 | sink = malloc(100);" in result.stderr
    result = root.check("./clean")
    assert (result.status, result.stdout, result.report["verdict"]) == (0, "ok\n", "pass")


def test_zstd_sections_are_read(root):
    root.compile("app", INLINED)
    call(f"{root.architecture}-linux-gnu-objcopy", "--compress-debug-sections=zstd", root.path / "work/app")
    assert re.search(r"\.debug_info\n.*\n.*COMPRESSED\n *ZSTD", call("readelf", "-tW", root.path / "work/app"))
    assert leak_stack(root.check("./app")) == [("inlined", 4), ("main", 7)]


@pytest.mark.parametrize("version, packer", [(4, "dwp"), (5, "llvm-dwp")])
def test_a_dwp_file_is_read(root, version, packer):
    work = root.path / "work"
    root.compile("app", INLINED, "-gsplit-dwarf", f"-gdwarf-{version}")
    (part,) = work.glob("*.dwo")
    call(packer, part.name, "-o", "packed", directory=work)
    part.unlink()
    assert leak_stack(root.check("./app")) == [("main", 4)]
    (work / "packed").rename(work / "app.dwp")
    assert leak_stack(root.check("./app")) == [("inlined", 4), ("main", 7)]


def test_the_bundled_libraries_do_not_reach_the_program(root):
    root.compile("app", SHOWS_ITSELF)
    shown = root.check("./app").stdout
    libraries = set(re.findall(r"/([^/\n]+\.so[.\d]*)$", shown, re.M))
    assert {name for name in libraries if not GLIBC_FILES.fullmatch(name)} == {"libleaktrace.so"}
    assert "LD_LIBRARY_PATH" not in shown
    assert "PATH" not in call("readelf", "-d", root.path / PLACE[1:] / "lib/libleaktrace.so")


def test_the_programs_libraries_do_not_reach_the_command(root):
    root.compile("app", INLINED)
    for library in (root.path / PLACE[1:]).glob("lib/leaktrace/*.so*"):
        (root.path / "work" / library.name).write_text("not a library" * 100)
    assert leak_stack(root.check("./app", env={"LD_LIBRARY_PATH": "/work"})) == [("inlined", 4), ("main", 7)]


def test_the_start_of_a_thread_is_left_out_where_it_is_in_libpthread(root):
    root.compile("app", THREADED)
    assert leak_stack(root.check("./app")) == [("work", 4)]


def test_utf_16_needs_no_gconv_module(root):
    root.compile("app", INLINED)
    (root.path / "work/known").write_text("leak:inlined\n", encoding="utf-16")
    assert root.check("--suppressions", "known", "./app").status == 0


def test_inject_names_the_signal(root):
    root.compile("app", CARELESS)
    result = root.check("./app", verb="inject")
    assert result.status == 23 and "SIGSEGV" in result.stderr and "app.c:4" in result.stderr


@pytest.mark.parametrize("option, library", [("--allocator=jemalloc", "libjemalloc.so.2"),
                                             ("--unwinder=libunwind", "libunwind.so.8")])
def test_an_optional_library_that_is_missing_is_named(root, option, library):
    root.compile("app", INLINED)
    result = root.execute(root.command, "run", option, "./app")
    assert result.status == 125 and library in result.stderr


def test_every_bundled_library_has_its_licence_and_its_source(root):
    prefix = root.path / PLACE[1:]
    notice = (prefix / "share/licenses/leaktrace/BUNDLED.md").read_text()
    entries = re.findall(r"^## (\S+) \d\S*\n\n- Files: (.*)\n- Licence: (.+)\n- Source: .+", notice, re.M)
    assert {name for _, files, _ in entries for name in re.findall("`(.*?)`", files)} == \
        {path.name for path in prefix.glob("lib/leaktrace/*.so*")}
    for name, _, licence in entries:
        text = "".join(path.read_text(errors="replace")
                       for path in prefix.glob(f"share/licenses/leaktrace/{name}/*") if path.is_file())
        assert re.search("GNU LESSER GENERAL PUBLIC" if "LGPL" in licence else "as.is", text, re.I), name


def test_the_rpm_needs_only_glibc_and_lets_the_loader_find_the_library(architecture, tmp_path):
    root = Root(tmp_path / "root", architecture, OLDEST)
    root.install_rpm()
    query = ["rpm", "--dbpath", tmp_path / "rpm", "--query", "--package", package(architecture, "rpm")]
    assert [line for line in call(*query, "--requires").splitlines() if not line.startswith("rpmlib(")] == \
        ["libc.so.6(GLIBC_2.28)(64bit)"]
    assert ".so" not in call(*query, "--provides")
    root.compile("app", INLINED)
    result = root.execute("./app", env={"LD_PRELOAD": "libleaktrace.so"})
    assert result.status == 23 and "app.c:4" in result.stderr


def test_the_rpm_names_the_licence_of_every_bundled_library(root, tmp_path):
    notice = (root.path / PLACE[1:] / "share/licenses/leaktrace/BUNDLED.md").read_text()
    bundled = " ".join(re.findall(r"^- Licence: (.+)", notice, re.M))
    stated = call("rpm", "--dbpath", tmp_path / "rpm", "--query", "--queryformat", "%{LICENSE}", "--package",
                  package(root.architecture, "rpm"))
    assert set(re.findall(r"[^\s()]+", stated)) == {"MIT", "AND", *re.findall(r"[^\s()]+", bundled)}


if platform.machine() in ARCHITECTURES:
    def test_a_virtual_environment_gets_the_command_and_the_plugin(tmp_path):
        """pytest itself is the system's."""
        call(sys.executable, "-m", "venv", "--system-site-packages", tmp_path / "venv")
        python, command = tmp_path / "venv/bin/python", tmp_path / "venv/bin/leaktrace"
        call(python, "-m", "pip", "install", "--quiet", "--no-index", package(platform.machine(), "whl"))
        (tmp_path / "test_it.py").write_text("import ctypes\ndef test_clean(): pass\n"
                                             "def test_leaky(): ctypes.CDLL(None).malloc(100)\n")
        for isolation in ([], ["-I"]):
            result = harness.execute([command, "run", "--", python, *isolation, "-m", "pytest", "--leaktrace"],
                                     tmp_path)
            assert "1 failed, 1 passed" in result.stdout and "test_it.py:3" in result.stdout, result.stdout
        call(python, "-m", "pip", "uninstall", "--quiet", "--yes", "leaktrace")
        left = [path for path in tmp_path.glob("venv/**/*leaktrace*") if path.is_file()]
        assert [path for path in left if path.suffix != ".pyc"] == []  # pytest wrote those

    def test_attach_refuses_an_old_glibc(tmp_path):
        root = Root(tmp_path / "root", platform.machine(), OLDEST)
        root.install_tarball()
        root.compile("app", '#include <stdio.h>\n#include <unistd.h>\n'
                            'int main(void) { dprintf(1, "%d\\n", getpid()); return getchar(); }')
        with harness.started(["bwrap", "--bind", root.path, "/", "/work/app"], tmp_path) as process:
            pid = process.stdout.readline().strip()
            result = harness.execute([root.path / root.command[1:], "attach", pid], tmp_path)
        assert result.status == 125 and re.search("needs 2.35 or newer|only on x86-64", result.stderr), result.stderr
