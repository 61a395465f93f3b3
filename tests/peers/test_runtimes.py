"""Programs on other runtimes and libraries: a clean one passes, and a planted leak fails and is named."""

import ctypes.util
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import harness
from harness import functions

SOURCES = harness.SUBJECTS / "runtimes"


def need(*programs):
    paths = [shutil.which(program) for program in programs]
    if not all(paths) or harness.EMULATION:
        pytest.skip(f"needs {programs[0]}")
    return paths


def flags_of(package):
    found = subprocess.run(["pkg-config", "--cflags", "--libs", package], capture_output=True, text=True, check=False)
    if found.returncode or harness.EMULATION:
        pytest.skip(f"needs {package}")
    return found.stdout.split()


def assert_only_the_planted_leak_fails(leaktrace, command, name, env=None):
    clean = leaktrace.run(*command, env=env)
    assert clean.status == 0, clean.stderr
    leaking = leaktrace.run(*command, env=(env or {}) | {"LEAK": "1"})
    leaks = [leak for leak in leaking.report["leaks"] if leak["kind"] == "definite"]
    assert leaking.status == 23 and leaks, leaking.stderr
    assert all(name in " ".join(functions(leak["stack"])) for leak in leaks), leaking.stderr


@pytest.mark.parametrize("env", [{}, {"LEAKTRACE_CLIENT_REQUESTS": "on"}])
def test_glib(env, leaktrace, build):
    assert_only_the_planted_leak_fails(leaktrace, [build(SOURCES / "gio.c", *flags_of("gio-2.0"))], "planted", env)


def test_gtk(leaktrace, build):
    [xvfb_run] = need("xvfb-run")
    if not ctypes.util.find_library("gtk-3"):
        pytest.skip("needs GTK")
    program = build(SOURCES / "window.c", "-l:libgtk-3.so.0")
    assert_only_the_planted_leak_fails(leaktrace, [xvfb_run, "--auto-servernum", program], "planted")


def test_fontconfig(leaktrace, build):
    program = build(SOURCES / "fonts.c", *flags_of("fontconfig"))
    assert_only_the_planted_leak_fails(leaktrace, [program], "planted")
    assert leaktrace.run(program, options=["--no-default-suppressions"]).status == 23


def test_jni(leaktrace, build, tmp_path):
    [java] = need("java")
    include = Path(java).resolve().parent.parent / "include"
    build(SOURCES / "native.c", "-shared", "-fPIC", f"-I{include}", f"-I{include}/linux", name="libnative.so")
    command = [java, "-Djava.library.path=.", SOURCES / "Native.java"]
    assert_only_the_planted_leak_fails(leaktrace, command, "Java_Native_planted")


def test_ruby(leaktrace, build):
    [ruby] = need("ruby")
    build(SOURCES / "gem.c", "-shared", "-fPIC", *flags_of("ruby"), name="gem.so")
    assert_only_the_planted_leak_fails(leaktrace, [ruby, "-I.", "-rgem", "-e", "Planted.work(ENV['LEAK'])"], "planted")


def test_go_with_cgo(leaktrace, tmp_path):
    [go] = need("go")
    subprocess.run([go, "build", "-o", tmp_path / "cgo", SOURCES / "cgo.go"], check=True,
                   env=os.environ | {"GOCACHE": str(harness.BUILD / "go-cache")})
    assert_only_the_planted_leak_fails(leaktrace, ["./cgo"], "planted")
    assert leaktrace.preload("./cgo", env={"LEAK": "1"}).status == 23
    assert leaktrace.preload("./cgo", "status").status == 3


def test_cargo_test(leaktrace, tmp_path):
    cargo, _ = need("cargo", "rustc")
    (tmp_path / "Cargo.toml").write_text(f'[package]\nname = "x"\nversion = "0.1.0"\n'
                                         f'[lib]\npath = "{SOURCES}/lib.rs"\n')
    env = {name: value for name, value in os.environ.items() if name.startswith(("PATH", "HOME", "RUSTUP", "CARGO"))}
    assert_only_the_planted_leak_fails(leaktrace, [cargo, "test", "--offline"], "planted", env)


def test_a_compiler_with_its_own_malloc_is_not_the_users_code(leaktrace, build, leaky, clean):
    build("#include <stddef.h>\nvoid *__libc_malloc(size_t);\n"
          "void *malloc(size_t size) { return __libc_malloc(size); }\nint main(void) { return 0; }\n", name="rustc")
    assert leaktrace.run("sh", "-c", "./rustc; ./clean").status == 0
    assert leaktrace.run("sh", "-c", "./rustc; ./leaky").status == 23
    assert leaktrace.run("sh", "-c", "./rustc; ./clean", options=["--only", "rustc"]).status == 125


def test_a_baseline_holds_across_rusts_manglings_and_closure_numbers(leaktrace, tmp_path):
    [rustc] = need("rustc")
    options = ["--baseline", "known", "--update-baseline"]
    for flags in (["-Csymbol-mangling-version=v0"], ["-Csymbol-mangling-version=v0", "--cfg=more"], []):
        subprocess.run([rustc, "-g", "--test", "-o", tmp_path / "tests", *flags, SOURCES / "lib.rs"], check=True)
        result = leaktrace.run("./tests", options=options, env={"LEAK": "1"})
        assert result.status == 0 and result.report["baseline"]["known"]["bytes"] == 33
        options = options[:2]
