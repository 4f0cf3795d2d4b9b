"""Any bytes give a result or one line, and no small file makes a reader take much memory."""

import gzip
import io
import tracemalloc
import zipfile

import h5py
import numpy as np
import pytest

from nsmpi.errors import InputError
from support.fuzzing import CASES, MERGER, READERS, SAMPLES, check, damaged_copy, read_eos

BOMB = 2**26  # bytes, twice what a reader may hold


@pytest.mark.parametrize("name", READERS)
def test_damaged_files(tmp_path, name):
    for seed in range(20):
        check(READERS[name], damaged_copy(name, seed, tmp_path))


def gzipped(row):
    return lambda path: path.write_bytes(gzip.compress(row * (BOMB // len(row)), 6))


def zipped(path, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.write(CASES / "07_compose_yq_index" / "eos.nb", "eos.nb")
        archive.writestr("eos.thermo", b"1 " * (BOMB // 2 if method == zipfile.ZIP_DEFLATED else 1))


def zipped_with_a_false_size(path):
    zipped(path)
    path.write_bytes(path.read_bytes().replace(BOMB.to_bytes(4, "little"), bytes([99, 0, 0, 0])))


def npy_with_a_false_shape(path):
    header = io.BytesIO()
    layout = {"descr": "<f8", "fortran_order": False, "shape": (2**40, 2)}
    np.lib.format.write_array_header_1_0(header, layout)
    path.write_bytes(header.getvalue())


def unwritten_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("samples", (10**7, 40), "f8", chunks=True)


@pytest.mark.parametrize(
    ("name", "write", "read", "message"),
    [
        ("rows.gz", gzipped(b"1 1\n"), SAMPLES, "unpacks to more than the limit"),
        ("a.json.gz", gzipped(b"[0],"), MERGER, "unpacks to more than the limit"),
        ("eos.zip", zipped, read_eos, "unpacks to more than the limit"),
        ("eos.zip", zipped_with_a_false_size, read_eos, "cannot unpack"),
        ("eos.zip", lambda path: zipped(path, zipfile.ZIP_BZIP2), read_eos, "unpack it first"),
        ("a.npz", lambda path: np.savez_compressed(path, np.zeros(BOMB // 8)), SAMPLES, "unpacks"),
        ("a.npy", npy_with_a_false_shape, SAMPLES, "cannot read"),
        ("a.h5", unwritten_hdf5, MERGER, "unpacks to more than the limit"),
        ("deep.json", lambda path: path.write_text("[" * 10**5), MERGER, "cannot read"),
        ("line.txt", lambda path: path.write_text("1 " * 10**6), SAMPLES, "not a table"),
        ("wide.txt", lambda path: path.write_text("1 " * 10**4), SAMPLES, "5,000 columns"),
    ],
)
def test_a_bomb_is_refused_within_a_memory_cap(tmp_path, name, write, read, message):
    write(tmp_path / name)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < BOMB / 2
    finally:
        tracemalloc.stop()
