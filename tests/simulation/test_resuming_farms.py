"""Forecasts and calibrations give the same results however they are interrupted or spread."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import launching
from support.mock_studies import SMALL, write_small_study


def journal(folder):
    return folder / "simulations.jsonl"


def results(folder):
    return sorted(journal(folder).read_text().splitlines()) if journal(folder).exists() else []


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


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("calibrate", "pp_pulsar.pdf"),
        ("calibrate", "calibration.json"),
        ("calibrate", "simulations.jsonl"),
        ("forecast", "forecast.csv"),
        ("forecast", "baseline.h5"),
    ],
)
def test_a_users_file_or_link_is_refused_before_any_work(nsmpi, tmp_path, command, name):
    study, folder = write_small_study(tmp_path), tmp_path / "out"
    folder.mkdir()
    for make in (lambda x: x.write_text("{}\n"), lambda x: x.symlink_to(tmp_path / "missing")):
        make(folder / name)
        assert name in nsmpi(command, study, "-o", folder, "--overwrite", status=2).err
        assert list(folder.iterdir()) == [folder / name]
        (folder / name).unlink()


@pytest.mark.slow
@pytest.mark.parametrize(
    "words", [("calibrate", "--simulations", 20), ("forecast", "--simulations", 60)], ids=str
)
def test_signals_and_ranks_change_nothing(tmp_path, words):
    installation, plain, stopped = launching.own(), tmp_path / "plain", tmp_path / "stopped"
    words = *words, write_small_study(tmp_path), "--resume"
    installation.run(0, *words, "-o", plain, "--processes", 1)

    for ranks, number, status, lines in [(0, signal.SIGKILL, None, 3), (2, signal.SIGUSR1, 75, 2)]:
        lines += len(results(stopped))
        with installation.start(ranks, *words, "-o", stopped, "--processes", 1) as job:
            assert launching.wait_until(lambda n=lines: len(results(stopped)) >= n, job)
            job.send_signal(number)
            launching.finish(job, status)
    assert len(results(stopped)) < len(results(plain))
    installation.run(3, *words, "-o", stopped)
    assert results(stopped) == results(plain)


@pytest.mark.slow
def test_job_scripts_on_slurm(tmp_path):
    launching.require(shutil.which("slurmctld") and os.geteuid() == 0, "root, and SLURM's daemons")
    write_small_study(tmp_path)
    (tmp_path / "jobs").symlink_to(Path(__file__).parents[2] / "jobs")
    script = """
        sbatch --wait --ntasks=2 jobs/forecast.sbatch small.toml 'a b' --simulations 2
        echo "forecast: $?"
        sbatch --wait --ntasks=2 jobs/calibrate.sbatch small.toml c --simulations 2
        echo "calibrate: $?"
    """
    printed = subprocess.check_output(
        [Path(launching.__file__).with_name("with_slurm.sh"), "bash", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"NSMPI_ENV": str(launching.own().prefix)},
        text=True,
        timeout=launching.TIMEOUT,
    )
    logs = [log.read_text() for log in tmp_path.glob("slurm-*.out")]
    assert "forecast: 0" in printed and "calibrate: 3" in printed, logs
    assert (tmp_path / "a b/forecast.csv").exists() and (tmp_path / "c/pp_pulsar.png").exists()
