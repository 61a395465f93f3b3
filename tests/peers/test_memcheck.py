"""Standing in for Memcheck: its flags and their other sources, its outputs, its errors, and its suppression files."""

import re
import socket
import xml.etree.ElementTree as ET

import pytest

from harness import SUBJECTS

FULL = "--leak-check=full"
MISMATCH = "#include <cstdlib>\nint *volatile block;\nint main() { block = new int; free(block); }\n"


@pytest.fixture
def bad_sizes(build):
    return build(SUBJECTS / "bad_sizes.cpp", "-std=c++17", "-fsized-deallocation")


def test_every_flag_of_the_installed_memcheck_is_accepted(leaktrace, clean):
    listed = re.findall(r"^    (--[\w-]+)=", leaktrace.native("valgrind", "--help-debug").stdout, re.MULTILINE)
    assert len(listed) > 90
    for flag in listed:
        assert "is not an option" not in leaktrace.tool(f"{flag}=no", "--help").stderr, flag


def test_the_log_says_what_was_not_checked(leaktrace, clean):
    assert "== Reads and writes are not checked;" in leaktrace.tool(FULL, clean).stderr
    assert "not checked" not in leaktrace.tool(FULL, "--guard=overflow", clean).stderr
    assert leaktrace.tool(FULL, "-q", clean).stderr == ""


def test_bad_sizes_and_alignments_are_reported_in_valgrinds_words(leaktrace, bad_sizes, tmp_path):
    result = leaktrace.tool("--xml=yes", "--xml-file=out.xml", "--error-exitcode=3", bad_sizes)
    errors = [(error.findtext("kind"), error.findtext("what"))
              for error in ET.parse(tmp_path / "out.xml").iter("error")]
    assert result.status == 3 and errors == [
        ("FishyValue", "Argument 'size' of function malloc has a fishy (possibly negative) value: -1"),
        ("FishyValue", "Argument 'size' of function __builtin_new has a fishy (possibly negative) value: -2"),
        ("ReallocSizeZero", "realloc() with size 0"),
        ("InvalidAlignment", "Invalid alignment value: 24 (should be power of 2)"),
        ("InvalidAlignment",
         "Invalid alignment value: 4 (should be non-zero, a power of 2 and a multiple of sizeof(void*))"),
        ("InvalidSize", "Unsafe allocation with size of zero is implementation-defined"),
        ("MismatchedAllocateDeallocateSize", "Mismatched new/delete size value: 8"),
        ("MismatchedAllocateDeallocateAlignment",
         "Mismatched new[]/delete[] alignment alloc value: 64 dealloc value: 32")]
    assert "size 0" not in leaktrace.tool("--show-realloc-size-zero=no", bad_sizes).stderr


def test_run_reports_them_only_on_request(leaktrace, bad_sizes):
    assert leaktrace.run(bad_sizes, options=[FULL]).status == 0
    errors = leaktrace.run(bad_sizes, options=["--check-sizes"]).report["errors"]
    assert (errors[0]["kind"], errors[0]["message"]) == ("bad-size", "malloc with a size of -1")


def test_the_suppressions_in_the_xml_work(leaktrace, bad_sizes, tmp_path):
    leaktrace.tool("--xml=yes", "--xml-file=out.xml", "--gen-suppressions=all", bad_sizes)
    entries = list(ET.parse(tmp_path / "out.xml").iter("suppression"))
    assert [entries[0].findtext(name) for name in ("skind", "skaux", "sframe/fun")] == [
        "Memcheck:FishyValue", "malloc(size)", "malloc"]
    (tmp_path / "all").write_text("".join(entry.findtext("rawtext") for entry in entries))
    assert leaktrace.tool("--error-exitcode=3", "--suppressions=all", bad_sizes).status == 0


def test_mismatched_frees_can_be_left_out(leaktrace, build):
    program = build(MISMATCH, suffix=".cpp")
    assert leaktrace.tool("--error-exitcode=3", program).status == 3
    assert leaktrace.tool("--error-exitcode=3", "--show-mismatched-frees=no", program).status == 0


@pytest.mark.parametrize(("flags", "text"), [(["--xml=yes", "--xml-socket="], "<kind>Leak_DefinitelyLost</kind>"),
                                             (["--log-socket="], "100 bytes in 1 blocks are definitely lost")])
def test_a_socket_gets_the_report(flags, text, leaktrace, leaky):
    with socket.create_server(("127.0.0.1", 0)) as server:
        leaktrace.tool(*flags[:-1], f"{flags[-1]}127.0.0.1:{server.getsockname()[1]}", FULL, leaky)
        with server.accept()[0] as connection, connection.makefile() as stream:
            assert text in stream.read()


def test_a_socket_that_nobody_listens_on_is_refused(leaktrace, leaky):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = leaktrace.tool(f"--log-socket=127.0.0.1:{unused.getsockname()[1]}", leaky)
    assert (result.status, result.stdout) == (125, "") and "--log-socket: cannot connect" in result.stderr
    assert "is not an address such as" in leaktrace.tool("--log-socket=a:b", leaky).stderr


def test_xml_on_the_logs_descriptor_stands_alone(leaktrace, leaky):
    result = leaktrace.tool("--xml=yes", "--xml-fd=2", "--xml-user-comment=a<b", FULL, leaky)
    assert ET.fromstring(result.stderr).findtext("usercomment") == "a<b"


def test_a_file_name_takes_a_number(leaktrace, leaky, tmp_path):
    leaktrace.tool("--log-file=log.%n.%%n", leaky)
    assert [path.name for path in tmp_path.glob("log*")] == ["log.1.%n"]


def test_flags_come_from_the_files_and_the_variable_in_that_order(leaktrace, leaky, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/.valgrindrc").write_bytes(b"\xef\xbb\xbf--error-exitcode=4\r\n\r\n--massif:depth=3 --what=1\r\n")
    env = {"HOME": tmp_path / "home"}
    first = leaktrace.tool(FULL, leaky, env=env)
    assert first.status == 4 and "~/.valgrindrc: --what is not known" in first.stderr and "massif" not in first.stderr
    env["VALGRIND_OPTS"] = "--error-exitcode=9 --memcheck:error-exitcode=5"
    assert leaktrace.tool(FULL, leaky, env=env).status == 5
    (tmp_path / ".valgrindrc").write_text("--error-exitcode=6")
    assert leaktrace.tool(FULL, leaky, env=env).status == 6
    assert leaktrace.tool(FULL, "--error-exitcode=7", leaky, env=env).status == 7
    assert leaktrace.tool(FULL, leaky, env=env | {"LEAKTRACE_EXIT_CODE": "8"}).status == 8
    assert leaktrace.tool(FULL, "--command-line-only=yes", leaky, env=env).status == 0
    assert leaktrace.tool("run", leaky, env=env).status == 23
    (tmp_path / ".valgrindrc").chmod(0o666)
    assert leaktrace.tool(FULL, leaky, env=env).status == 5


def test_suppression_files_from_all_sources_add_up(leaktrace, leaky, tmp_path):
    (tmp_path / "known").write_text("leak:main\n")
    (tmp_path / "other").write_text("leak:nothing\n")
    for given, default in [("known", "other"), ("other", "known")]:
        assert leaktrace.tool("--error-exitcode=3", f"--suppressions={given}", leaky,
                              env={"VALGRIND_OPTS": f"--suppressions={default}"}).status == 0


@pytest.mark.parametrize("name",
                         ["strdup@@GLIBC_2.2.5", "strdup@@*", "strdup@*", "__GI___strdup", "__strdup", "strdup"])
def test_a_function_of_libcs_matches_by_any_name(name, leaktrace, build, tmp_path):
    program = build("#include <string.h>\nchar *volatile text;\n"
                    "int main(int count, char **words) { text = strdup(*words); text = 0; }\n")
    (tmp_path / "known").write_text(f"{{\nx\nMemcheck:Leak\nfun:malloc\nfun:{name}\nfun:main\n}}\n")
    result = leaktrace.run(program, options=["--suppressions", "known"])
    assert (result.status, result.total("suppressed")[0]) == (0, 1)


def test_an_unknown_kind_is_skipped_with_a_notice(leaktrace, leaky, tmp_path):
    (tmp_path / "known").write_text("{\nx\nMemcheck:Future\nextra\nfun:main\n}\nleak:main\n")
    result = leaktrace.run(leaky, options=["--suppressions", "known"])
    assert result.status == 0 and "known:3: the entry is skipped: 'Future'" in result.stderr
