"""The log is the user's file."""

import errno
import io
import os
from pathlib import Path

import pytest

import tuner
from tests.support import whole_config
from tuner.files import as_json, write_text
from tuner.live import log_file, tail
from tuner.live.log_file import LogFile

LOG = Path("log.csv")
CONFIG = whole_config("uniform: {pulls: 50}")


def opened(content=None, **options):
    if content is not None:
        LOG.write_bytes(content.encode())
    return tuner.Experiment(CONFIG, LOG, ["é", "b"], **options)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "arm,reward\né,7\nb,8\n"),
        ("\ufeff", "\ufeff\narm,reward\né,7\nb,8\n"),
        ("arm,reward\r\nb,1", "arm,reward\r\nb,1\r\né,7\r\nb,8\r\n"),
        ("arm,reward\ré\r\rb,", "arm,reward\ré,7\r\rb,8"),
        (
            '\ufeffTest\r\n"note";"Arm";"Reward";x\r\n"a;\n""b""";"é";"";1\r\n;;;\r\n;b; ;2\r\n',
            '\ufeffTest\r\n"note";"Arm";"Reward";x\r\n"a;\n""b""";"é";"7";1\r\n;;;\r\n;b; 8;2\r\n',
        ),
        ("reward\tarm\n\té\n0.50\tb\n", "reward\tarm\n7\té\n0.50\tb\n8\tb\n"),
    ],
)
def test_only_the_new_bytes_are_written(before, after):
    experiment = opened(before)
    LOG.chmod(0o600)
    Path("link.csv").hardlink_to(LOG)
    experiment.tell("é", 7)
    experiment.tell("b", 8)
    assert Path("link.csv").read_bytes().decode() == after
    assert LOG.stat().st_mode & 0o777 == 0o600
    assert opened().peek() == experiment.peek()


def test_columns_of_other_names(tune):
    opened("day,variant,won\nMon,b,1\n", arm="variant", reward="won").tell("é", 0)
    assert LOG.read_text("utf-8") == "day,variant,won\nMon,b,1\n,é,0\n"
    write_text(Path("rule.json"), as_json(CONFIG))
    run = tune("next", "rule.json", LOG, "--arms", "é,b", "--arm", "variant", "--reward", "won")
    assert "2 samples used" in run.words


def test_a_read_only_file_is_left_alone():
    experiment = opened("arm,reward\nb,\n")
    LOG.chmod(0o444)
    for write in (
        experiment.ask,
        lambda: experiment.tell("b", 1),
        lambda: experiment.run(pytest.fail),
        lambda: write_text(LOG, ""),
    ):
        with pytest.raises(tuner.InputError, match="read-only"):
            write()
    assert (LOG.read_text(), experiment.pending) == ("arm,reward\nb,\n", ["b"])


def test_a_replaced_file_stays_private():
    LOG.touch(0o600)
    write_text(LOG, "new")
    assert LOG.stat().st_mode & 0o777 == 0o600


def fail_once(monkeypatch, name, size, error):
    """The next write to the file of that `name` stops after `size` bytes."""
    write = tail._write

    def partly(file, start, content, sync):
        if Path(file.name).name != name:
            return write(file, start, content, sync)
        monkeypatch.setattr(tail, "_write", write)
        write(file, start, content[:size], sync)
        raise error

    monkeypatch.setattr(tail, "_write", partly)


BEFORE, AFTER = "arm,reward\nb,\nb,3\n", "arm,reward\nb,0.25\nb,3\n"


@pytest.mark.parametrize("size", [0, 4, 9, 10])
@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("log.csv", SystemExit()),
        (".log.csv.journal", OSError(errno.ENOSPC, "full")),
        (".log.csv.journal", SystemExit()),
        ("log.csv", OSError(errno.ENOSPC, "full")),
    ],
)
def test_a_write_that_stops_halfway_loses_nothing(monkeypatch, size, name, error):
    fail_once(monkeypatch, name, size, error)
    with pytest.raises((SystemExit, tuner.InputError)):
        opened(BEFORE).tell("b", 0.25)
    opened()
    assert LOG.read_text() == BEFORE
    assert not tail.journal_of(LOG).exists()


def test_a_crash_after_the_whole_write_keeps_it(monkeypatch):
    fail_once(monkeypatch, "log.csv", len(AFTER), SystemExit())
    with pytest.raises(SystemExit):
        opened(BEFORE).tell("b", 0.25)
    opened()
    assert LOG.read_text() == AFTER


def test_a_reward_is_logged_once_when_a_refused_write_is_tried_again(monkeypatch):
    def open_in_excel(path, mode="r"):
        if "+" in mode:
            raise PermissionError(errno.EACCES, "Permission denied")
        return io.FileIO(path, mode)

    experiment = opened("arm,reward\n")
    with monkeypatch.context() as patch:
        patch.setattr(tail, "FileIO", open_in_excel)
        with pytest.raises(tuner.InputError, match="Cannot write"):
            experiment.tell("b", 1)
    experiment.tell("b", 1)
    assert LOG.read_text() == "arm,reward\nb,1\n"


@pytest.mark.parametrize("theirs", ["arm,reward\nb,1\nb,2\n", "arm,reward\nb,2\n", "arm,reward\n"])
def test_a_stale_size_does_not_cost_another_writers_rows(monkeypatch, theirs):
    experiment = opened()
    experiment.tell("b", 1)
    stale = log_file._version(LOG)
    LOG.write_text(theirs)
    with monkeypatch.context() as patch:
        patch.setattr(log_file, "_version", lambda path: stale)
        with pytest.raises(tuner.InputError, match="another program"):
            experiment.tell("b", 3)
    experiment.tell("b", 3)
    assert LOG.read_text() == theirs + "b,3\n"


def test_a_second_user_may_take_the_lock():
    opened().tell("b", 1)
    assert Path(".log.csv.lock").stat().st_mode & 0o666 == 0o666


def test_files_are_written_where_permissions_cannot_be_set(monkeypatch):
    def refuse(*arguments, **options):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    LOG.touch(0o600)
    monkeypatch.setattr(os, "chmod", refuse)
    monkeypatch.setattr(os, "fchmod", refuse)
    write_text(LOG, BEFORE)
    opened().tell("b", 0.25)
    assert (LOG.read_text(), LOG.stat().st_mode & 0o777) == (AFTER, 0o600)


def test_the_folder_is_synced_after_a_rename(monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append((os.fstat(file), LOG.exists())))
    write_text(LOG, "new")
    assert (synced[-1][0].st_ino, synced[-1][1]) == (Path().stat().st_ino, True)


def test_an_edit_after_a_crash_is_not_overwritten(monkeypatch):
    fail_once(monkeypatch, "log.csv", 4, SystemExit())
    with pytest.raises(SystemExit):
        opened(BEFORE).tell("b", 0.25)
    with pytest.raises(tuner.InputError, match="has been edited since"):
        opened("arm,reward\nb,7\nb,3\n")
    assert LOG.read_text() == "arm,reward\nb,7\nb,3\n"


def test_a_row_that_is_typed_meanwhile_is_kept():
    file = LogFile(LOG, ["arm", "reward"], lambda table: None)

    def append_too_late():
        with file.changing():
            file.append(["b", 1])
            LOG.write_text(BEFORE)

    with pytest.raises(tuner.InputError, match="another program"):
        append_too_late()
    assert LOG.read_text() == BEFORE


def test_two_writers_share_a_log():
    first, second = opened(), opened()
    early, late = first.ask(3), second.ask(3)
    first.tell(late, [4, 5, 6])
    second.tell(early, [1, 2, 3])
    assert [line[-1] for line in LOG.read_text("utf-8").splitlines()[1:]] == list("123456")
