"""Forecasts and calibrations give the same results however they are interrupted or spread."""

import signal
import time

import pytest

from support import launching
from support.mock_studies import SMALL, write_small_study


def journal(folder):
    return folder / "simulations.jsonl"


def results(folder):
    return sorted(journal(folder).read_text().splitlines())


def test_a_torn_journal_is_resumed_and_extended(nsmpi, tmp_path):
    study, whole, torn = write_small_study(tmp_path), tmp_path / "whole", tmp_path / "torn"
    nsmpi("calibrate", study, "-o", whole, "--simulations", 4, "--resume", status=3)
    torn.mkdir()
    journal(torn).write_bytes(b"".join(journal(whole).read_bytes().splitlines(True)[:3])[:-9])
    printed = nsmpi("calibrate", study, "-o", torn, "--simulations", 4, "--resume", status=3)
    assert "3 of 4 tasks to do" in printed.err
    assert results(torn) == results(whole)

    for words, message in [
        (["calibrate", study], "add --resume"),
        (["calibrate", study, "--resume", "--seed", 2], "other settings: sampler"),
        (["calibrate", study, "--resume", "--bias", 1], "other settings: --bias"),
        (["forecast", study, "--resume"], "other settings: command"),
    ]:
        assert message in nsmpi(*words, "-o", torn, status=2).err
    write_small_study(tmp_path, SMALL.replace("[40, 80]", "[40, 70]"))
    assert "settings: priors" in nsmpi("calibrate", study, "-o", torn, "--resume", status=2).err
    assert results(torn) == results(whole)

    journal(torn).write_text("something else\n")
    assert "damaged" in nsmpi("calibrate", study, "-o", torn, "--resume", status=2).err


@pytest.mark.slow
@pytest.mark.parametrize(
    "words", [("calibrate", "--simulations", 40), ("forecast", "--simulations", 60)], ids=str
)
def test_signals_and_ranks_change_nothing(tmp_path, words):
    installation, plain, stopped = launching.own(), tmp_path / "plain", tmp_path / "stopped"
    words = *words, write_small_study(tmp_path), "--resume"
    installation.run(0, *words, "-o", plain, "--processes", 1)

    for ranks, number, status, lines in [(0, signal.SIGKILL, None, 3), (2, signal.SIGUSR1, 75, 6)]:
        lines += len(results(stopped)) if stopped.exists() else 0
        with installation.start(ranks, *words, "-o", stopped, "--processes", 1) as job:
            while not journal(stopped).exists() or len(results(stopped)) < lines:
                assert job.poll() is None, job.communicate()
                time.sleep(0.005)
            job.send_signal(number)
            launching.finish(job, status)
    assert len(results(stopped)) < len(results(plain))
    installation.run(3, *words, "-o", stopped)
    assert results(stopped) == results(plain)
