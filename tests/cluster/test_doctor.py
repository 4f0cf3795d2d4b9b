from nsmpi import kernels


def test_doctor_under_a_launcher(own, tmp_path):
    lines = own.run(2, "doctor", tmp_path).stdout.splitlines()
    found = {line[5:].partition(":")[0]: line for line in lines}
    assert len(found) == len(lines), "only one rank prints"
    assert "2 ranks in one job" in found["launcher"]
    assert kernels.LEVEL in found["vector level"]
    assert found["write"].startswith("ok") and "2 ranks" in found["write"]
    assert {"MPI library", "HDF5", "locking"} < set(found)
    assert not list(tmp_path.iterdir())


def test_doctor_names_a_folder_that_cannot_be_written(own, tmp_path):
    (line,) = own.run(2, "doctor", tmp_path / "missing", status=2).stderr.splitlines()
    assert "there is no folder" in line
