"""What `meson install` and the packages give: a prefix that can be moved, and that other builds can find."""

import fnmatch
import re
import shutil

import pytest

import harness
from harness import ROOT
from reporting import assert_refused

BUILD_SECONDS = 1200

# Ends with 0 only under leaktrace, and leaks only if it has an argument.
CLIENT = """
#include <leaktrace.h>
#include <stdlib.h>
int main(int count, char **arguments) { return !leaktrace_is_present() || (count > 1 && !malloc(100)); }
"""


def documented(language, word):
    """The block of docs/install.md in a language that has a word."""
    blocks = re.findall(f"```{language}\n(.*?)```", (ROOT / "docs/install.md").read_text(), re.DOTALL)
    return next(block for block in blocks if word in block)


CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.19)
project(app C)
enable_testing()
add_executable(app app.c)
find_package(leaktrace 99 QUIET)
if(leaktrace_FOUND)
  message(FATAL_ERROR "too old a version was accepted")
endif()
""" + documented("cmake", "find_package") + """
add_test(NAME preload COMMAND app)
set_tests_properties(preload PROPERTIES ENVIRONMENT LD_PRELOAD=${leaktrace_PRELOAD})
"""

MESON_START = "project('app', 'c', default_options: ['optimization=0'])\n"
MESON_PROGRAM, MESON_TEST = documented("meson", "dependency").splitlines(keepends=True)
MESON_LEAKY_TEST = "test('leaky', find_program('leaktrace'), args: ['run', '--', app, 'leak'])\n"


@pytest.fixture
def moved(leaktrace, tmp_path):
    """A copy of the installed prefix in another place, with a client's source in its working directory."""
    shutil.copytree(leaktrace.prefix, tmp_path / "moved")
    (tmp_path / "app.c").write_text(CLIENT)
    return harness.Leaktrace(tmp_path / "moved", tmp_path, BUILD_SECONDS)


def succeed(leaktrace, *command, env=None):
    result = leaktrace.native(*command, env=env)
    assert result.status == 0, result.stdout + result.stderr
    return result.stdout


def assert_finds_the_leak(leaktrace, leaky):
    for result in (leaktrace.run(leaky), leaktrace.preload(leaky)):
        assert (result.status, result.total("definite")) == (23, (1, 100))
        assert "leaky.c:" in result.stderr


def test_a_moved_prefix_uses_its_own_files(moved, leaky):
    assert_finds_the_leak(moved, leaky)
    by_name = moved.native(leaky, env={"LD_PRELOAD": "libleaktrace.so", "LD_LIBRARY_PATH": moved.library.parent})
    assert by_name.status == 23 and "leaky.c:" in by_name.stderr
    moved.library.unlink()
    assert_refused(moved.tool("run", leaky), f"cannot read {moved.prefix}/lib")


def test_links_to_the_command_and_the_library_work(moved, leaky):
    (moved.directory / "command").symlink_to(moved.command)
    (moved.directory / "library.so").symlink_to(moved.library)
    for result in (moved.native("./command", "run", leaky), moved.native(leaky, env={"LD_PRELOAD": "./library.so"})):
        assert result.status == 23 and "leaky.c:" in result.stderr


def test_installing_says_when_a_bare_name_would_not_load_this_library(leaktrace, moved):
    def advice(searched):
        return succeed(moved, ROOT / "packaging/register-library.sh", moved.library.parent,
                       env={"LD_LIBRARY_PATH": searched})

    assert advice(moved.library.parent) == ""
    assert advice("/nowhere").endswith(f"or LD_PRELOAD={moved.library}\n")
    assert f"finds another leaktrace first, {leaktrace.library}." in advice(leaktrace.library.parent)


def test_pkg_config_finds_a_moved_prefix(moved):
    env = {"PKG_CONFIG_PATH": moved.library.parent / "pkgconfig"}

    def ask(question):
        return succeed(moved, "pkg-config", question, "leaktrace", env=env).split()

    assert ask("--libs") == []
    assert moved.command.samefile(*ask("--variable=command")) and moved.library.samefile(*ask("--variable=preload"))
    assert ["leaktrace", *ask("--modversion")] == moved.tool("--version").stdout.split()
    succeed(moved, "sh", "-ec", documented("sh", "--cflags"), env=env)
    assert moved.native("./app").status == 1


def test_cmake_finds_a_moved_prefix(moved):
    (moved.directory / "CMakeLists.txt").write_text(CMAKE_PROJECT)
    succeed(moved, "cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={moved.prefix}")
    succeed(moved, "cmake", "--build", "build")
    assert "0 tests failed out of 2" in succeed(moved, "ctest", "--test-dir", "build")


def add_subproject(directory, project):
    shutil.copytree(ROOT, directory / "subprojects/leaktrace", ignore=shutil.ignore_patterns("build*", ".*", "tests"))
    (directory / "meson.build").write_text(project)


def test_a_subproject_gives_the_header_without_any_library(moved):
    add_subproject(moved.directory, MESON_START + MESON_PROGRAM)
    succeed(moved, "meson", "setup", "build", "-Dleaktrace:header_only=true", env={"PKG_CONFIG_LIBDIR": "/nowhere"})
    succeed(moved, "ninja", "-C", "build")
    assert (moved.native("build/app").status, moved.run("build/app").status) == (1, 0)


@pytest.mark.thorough
def test_a_subproject_checks_its_parents_tests(moved):
    add_subproject(moved.directory, MESON_START + MESON_PROGRAM + MESON_TEST + MESON_LEAKY_TEST)
    succeed(moved, "meson", "setup", "build", "--force-fallback-for=leaktrace")
    output = moved.native("meson", "test", "-C", "build").stdout
    assert re.search(r"leaks +OK", output) and re.search(r"leaky +FAIL .* exit status 23", output), output


@pytest.mark.thorough
def test_the_tarball_makes_a_package_that_works(leaktrace, leaky, tmp_path):
    leaktrace.seconds = BUILD_SECONDS
    succeed(leaktrace, ROOT / "scripts/package", env={"BUILD_DIR": tmp_path / "build"})
    succeed(leaktrace, "dpkg-deb", "--extract", *tmp_path.glob("build/meson-dist/leaktrace_*.deb"), "root")
    shutil.rmtree(tmp_path / "build")
    assert_finds_the_leak(harness.Leaktrace(tmp_path / "root/usr", tmp_path), leaky)


def test_the_package_has_the_projects_version(leaktrace):
    version = leaktrace.tool("--version").stdout.split()[1]
    assert (ROOT / "debian/changelog").read_text().startswith(f"leaktrace ({version}) ")


def test_the_library_exports_only_what_is_listed(leaktrace):
    listed = re.sub("#.*", "", (ROOT / "tests/data/exports.txt").read_text()).split()
    exported = succeed(leaktrace, "nm", "-D", "--defined-only", "--format=just-symbols", leaktrace.library).split()
    assert [name for name in exported if not any(fnmatch.fnmatchcase(name, glob) for glob in listed)] == []
    assert [glob for glob in listed if not fnmatch.filter(exported, glob)] == []


def test_the_library_needs_only_glibc(leaktrace):
    dynamic = succeed(leaktrace, "readelf", "--dynamic", leaktrace.library)
    needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic))
    assert needed - {"ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1"} == {"libc.so.6"}
    assert "RUNPATH" not in dynamic and "RPATH" not in dynamic
    assert re.search(r"GNU_STACK.* RW +0x", succeed(leaktrace, "readelf", "--segments", "--wide", leaktrace.library))


def test_check_glibc_refuses_a_symbol_that_is_too_new(leaktrace, build, tmp_path):
    check = ROOT / "scripts/check-glibc"
    assert "has no ELF file" in leaktrace.native(check, "2.28", tmp_path).stderr
    build("#include <unistd.h>\nvoid tidy(void) { closefrom(3); }", "-shared", "-fPIC", name="new.so")
    result = leaktrace.native(check, "2.28", tmp_path)
    assert result.status == 1 and "new.so needs GLIBC_2.34" in result.stderr
    assert leaktrace.native(check, "2.34", tmp_path).status == 0
