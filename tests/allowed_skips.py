"""The skips that are allowed, and where. Any other fails its test: see tally.py.

A condition describes the machine. It does not repeat the test's own check, which would allow the skip everywhere.
"""

import os
import platform
import re
import shutil
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import harness


def text_of(path: str) -> str:
    try:
        return Path(path).read_text()
    except OSError:
        return ""


def version(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)[:2]))


def setting(name: str) -> int:
    """A sysctl; 0 if the kernel does not have it."""
    return int(text_of(f"/proc/sys/{name}") or 0)


EVERYWHERE = True
NOT_ROOT = os.geteuid() != 0
EMULATED = bool(harness.EMULATION)
NOT_X86 = platform.machine() != "x86_64"
GLIBC = harness.GLIBC
LINUX = version(platform.release())
NOT_DEBIAN = not shutil.which("dpkg-query")
UBUNTU = "ubuntu" in text_of("/etc/os-release")
SECCOMP = "Seccomp:\t2" in text_of("/proc/self/status")  # as in most containers
NOSUID_TMP = bool(os.statvfs("/tmp").f_flag & os.ST_NOSUID)
NO_NEW_PRIVILEGES = "NoNewPrivs:\t1" in text_of("/proc/self/status")
NO_PTRACE = EMULATED or SECCOMP or setting("kernel/yama/ptrace_scope") > 1
AMX = "amx_tile" in text_of("/proc/cpuinfo")
# .ci/run sets this once it has installed the packages that scripts/test does without.
FEWER_PACKAGES = not os.environ.get("TEST_ALL_PACKAGES")


@dataclass(frozen=True)
class Allowed:
    tests: str  # a glob for the test's id, after "tests/"
    message: str  # a glob for what the skip says
    applies: bool
    why: str


ALLOWED = [
    # Rights
    Allowed("*", "only root can change user", NOT_ROOT, "the test becomes another user"),
    Allowed("programs/*", "it needs root", NOT_ROOT, "the case changes its user or its root directory"),
    Allowed("*", "user namespaces are not available", NOT_ROOT or SECCOMP or EMULATED,
            "Ubuntu keeps them from ordinary users, and containers from all"),
    Allowed("programs/*", "it needs io_uring", SECCOMP or setting("kernel/io_uring_disabled") > 0,
            "containers and hardened kernels forbid it"),
    Allowed("runtime/test_surroundings.py::*", "ptrace is not allowed here", NO_PTRACE, "no debugger works there"),
    Allowed("run/test_old_kernels.py::*", "ptrace is not allowed here", NO_PTRACE, "strace makes the calls fail"),
    Allowed("attach/*", "ptrace is not allowed here", NO_PTRACE, "attach needs it"),
    Allowed("run/test_other_users.py::*", "setuid has no effect here", NOSUID_TMP or NO_NEW_PRIVILEGES,
            "the test needs a setuid program in /tmp"),
    Allowed("run/test_process_trees.py::*", "/tmp is mounted nosuid", NOSUID_TMP, "the same"),

    # The kernel, glibc and the processor
    Allowed("runtime/test_libunwind.py::*", "libunwind 1.6 follows frame pointers only on x86-64", NOT_X86 or EMULATED,
            "on arm64 it stops at generated code, as the fast walker does"),
    Allowed("runtime/test_guards.py::*", "the kernel has no guard regions", LINUX < (6, 13) or EMULATED,
            "MADV_GUARD_INSTALL came with Linux 6.13"),
    Allowed("run/test_unchecked.py::*", "glibc has pidfd_spawn from 2.39 on", GLIBC < (2, 39) or EMULATED,
            "the function is not there to test"),
    Allowed("programs/*", "it needs glibc-2.34", GLIBC < (2, 34), "the case calls a newer function"),
    Allowed("programs/*", "it needs system-libraries", bool(harness.OTHER_GLIBC),
            "they are built for the system's glibc"),
    Allowed("runtime/test_glibcs.py::*", "only a glibc before 2.34 *", GLIBC >= (2, 34), "scripts/test-glibcs runs it"),
    Allowed("attach/*", "attach needs x86-64", NOT_X86 or EMULATED, "elsewhere the command refuses"),
    Allowed("attach/*", "seccomp filters cannot be read here", NOT_ROOT or SECCOMP, "that takes CAP_SYS_ADMIN"),
    Allowed("attach/*", "the kernel has no scheduler statistics", LINUX < (6, 15), "they used to be optional"),
    Allowed("attach/*", "needs *", FEWER_PACKAGES, "only .ci/run installs the servers"),
    Allowed("explain/*", "returns and instructions are watched only on x86-64", NOT_X86 or EMULATED,
            "arm64 cannot step through itself"),
    Allowed("peers/*", "client requests are answered only on x86-64", NOT_X86 or EMULATED, "no code patches them"),
    Allowed("api/*", "this gdb cannot call functions on this machine", AMX or NO_PTRACE,
            "older versions of gdb cannot restore the registers of a processor with AMX"),

    # Emulation: scripts/test-arm64
    Allowed("runtime/test_concurrency.py::*", "ThreadSanitizer does not run under qemu-user", EMULATED,
            "it needs its own layout of the address space"),
    Allowed("runtime/test_python*.py::*", "the interpreter is the host's", EMULATED, "it cannot load an arm64 library"),
    Allowed("runtime/test_sandboxes.py::*", "qemu refuses seccomp filters", EMULATED, "they would confine qemu itself"),
    Allowed("runtime/test_scale.py::*", "Valgrind cannot run under qemu", EMULATED, "it counts the instructions"),
    Allowed("runtime/test_guards.py::*", "needs *", EMULATED, "gdb and the real programs are the host's"),
    Allowed("run/test_unchecked.py::*", "there is no musl-gcc", EMULATED or NOT_DEBIAN, "it builds for the host"),
    Allowed("api/*", "its test framework was not found at build time", EMULATED or NOT_DEBIAN,
            "the cross build has no GoogleTest"),

    # Packages
    Allowed("render/test_html*.py::*", "needs Chromium", FEWER_PACKAGES or UBUNTU,
            "only .ci/run installs it, and Ubuntu has no such package"),
    Allowed("render/test_growth.py::*", "needs Go", FEWER_PACKAGES, "only .ci/run installs it"),
    Allowed("project/test_walkthrough.py::*", "needs *", FEWER_PACKAGES, "only .ci/run installs the servers"),
    Allowed("run/test_scenarios.py::*", "not installed: *", FEWER_PACKAGES, "the same"),
    Allowed("runtime/test_guards.py::*", "needs node", FEWER_PACKAGES, "it comes with the linters"),
    Allowed("run/test_scenarios.py::*", "not installed: *java*", EVERYWHERE, "no script installs a JDK: it is large"),
    Allowed("runtime/test_guards.py::*", "needs java", EVERYWHERE, "the same"),
    Allowed("run/test_scenarios.py::*", "not installed: *rustc*", EVERYWHERE, "no script installs Rust: it is large"),
    *(Allowed("peers/test_runtimes.py::*", f"needs {name}", EVERYWHERE, "no script installs it: it is large")
      for name in ("java", "cargo", "rustc", "xvfb-run", "GTK")),
    Allowed("peers/test_runtimes.py::*", "needs *", FEWER_PACKAGES or EMULATED, "only .ci/run installs the runtimes"),
    Allowed("symbols/*", "needs rustc", EVERYWHERE, "the same"),
    Allowed("*", "needs *", NOT_DEBIAN, "the scripts can install nothing there"),
    Allowed("*", "not installed: *", NOT_DEBIAN, "the same"),
    Allowed("gate/test_suppressions.py::*", "none is installed", NOT_DEBIAN, "the files come with Valgrind and GLib"),

    # Other tools
    Allowed("run/test_scenarios.py::test_valgrind_agrees*", "the JVM crashes under Valgrind on this program",
            EVERYWHERE, "there is nothing to compare with"),
]


def is_allowed(test: str, message: str) -> bool:
    name = test.removeprefix("tests/")
    return any(entry.applies and fnmatchcase(name, entry.tests) and fnmatchcase(message, entry.message)
               for entry in ALLOWED)
