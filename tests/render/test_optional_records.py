"""A record whose type has its top bit set is skipped by a reader that does not know it, and survives copying."""

import struct

import pytest

from reporting import assert_refused, report
from service import SOURCE, live_files, serving
from traces import END, checksum, leaking, record

OPTIONAL = 1 << 31
UNKNOWN = 99
BODY = b"from a later release"
HEADER_SIZE = 16
LIVE_USED = 16  # the offset of live_header.used


@pytest.fixture
def live_profile(leaktrace, build):
    """The used part of a real process's live profile."""
    with serving(leaktrace, build(SOURCE)) as service:
        service.send("grow 100")
        [path] = live_files(int(service.pid))
        with path.open("rb") as file:
            [used] = struct.unpack_from("<Q", file.read(LIVE_USED + 8), LIVE_USED)
            file.seek(0)
            return file.read(used)


def save_live(path, profile, extra=b""):
    content = bytearray(profile + extra)
    struct.pack_into("<Q", content, LIVE_USED, len(content))
    path.write_bytes(content)
    return path


# Without the top bit, the last three types would be END, PROCESS and ERROR.
@pytest.mark.parametrize("kind", [0, UNKNOWN, OPTIONAL - 1, 1, 2, 15])
@pytest.mark.parametrize("body", [b"", BODY])
def test_an_optional_record_changes_nothing_in_the_report(leaktrace, kind, body):
    expected = report(leaktrace, leaking("load < main", "save < main")).report
    trace = leaking("load < main").add(OPTIONAL | kind, body)
    trace.leak("save < main")
    result = report(leaktrace, trace)
    assert (result.status, result.report) == (23, expected)


@pytest.mark.parametrize("kind", [UNKNOWN, OPTIONAL - 1])
def test_any_other_unknown_record_is_refused(leaktrace, kind):
    assert_refused(report(leaktrace, leaking("main").add(kind, BODY)), f"the record of type {kind} ")


def test_an_optional_record_may_not_precede_the_process(leaktrace, tmp_path):
    good = leaking("main").encode()
    data = good[:HEADER_SIZE] + record(OPTIONAL | UNKNOWN) + good[HEADER_SIZE:-len(record(END, bytes(8)))]
    (tmp_path / "early.trace").write_bytes(data + record(END, struct.pack("<Q", checksum(data))))
    assert_refused(report(leaktrace, tmp_path / "early.trace"), f"at byte {HEADER_SIZE} is malformed")


def test_the_checksum_covers_an_optional_record(leaktrace, tmp_path):
    data = leaking("main").add(OPTIONAL | UNKNOWN, BODY).encode()
    (tmp_path / "changed.trace").write_bytes(data.replace(BODY, BODY.upper()))
    assert_refused(report(leaktrace, tmp_path / "changed.trace"), "checksum")


def test_a_copy_keeps_an_optional_record(leaktrace, tmp_path):
    original = leaking("main").add(OPTIONAL | UNKNOWN, BODY).save(tmp_path / "original.trace")
    assert report(leaktrace, "--output", tmp_path / "copy.trace", original).status == 23
    assert (tmp_path / "copy.trace").read_bytes() == original.read_bytes()


def test_an_optional_record_of_a_live_profile_is_skipped_and_copied(leaktrace, tmp_path, live_profile):
    extra, copy = record(OPTIONAL | UNKNOWN, BODY), tmp_path / "copy.trace"
    expected = report(leaktrace, save_live(tmp_path / "app.live", live_profile)).report
    assert expected["heap"]["live_blocks"] >= 100
    assert report(leaktrace, "--output", copy, save_live(tmp_path / "app.live", live_profile, extra)).report == expected
    assert extra in copy.read_bytes()
    assert report(leaktrace, copy).report == expected


def test_any_other_unknown_record_of_a_live_profile_is_refused(leaktrace, tmp_path, live_profile):
    path = save_live(tmp_path / "app.live", live_profile, record(UNKNOWN, BODY))
    assert_refused(report(leaktrace, path), f"the record of type {UNKNOWN} ")
