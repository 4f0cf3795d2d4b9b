import gzip

import h5py
import numpy as np
import pytest

from nsmpi.constraints.chiral_eft import ChiralEft
from nsmpi.constraints.mass_radius import MassRadiusSamples
from nsmpi.constraints.merger import Merger
from nsmpi.errors import InputError
from support.mock_samples import MERGER_HEADER, like_gw170817, merger_samples, pulsar_samples

M, R = pulsar_samples(400).T
W = np.random.default_rng(3).random(400)
BINARY = merger_samples(300, like_gw170817)


def text(name, *columns, header="", **options):
    def write(folder):
        with (gzip.open if name.endswith(".gz") else open)(folder / name, "wt") as file:
            np.savetxt(file, np.column_stack(columns), header=header, **options)
        return name

    return write


def npy(array):
    def write(folder):
        np.save(folder / "a.npy", array)
        return "a.npy"

    return write


def npz(folder):
    np.savez(folder / "a.npz", radius=R, mass=M, weights=W, metadata={"paper": "x"})
    return "a.npz"


def hdf5(**arrays):
    def write(folder):
        with h5py.File(folder / "a.h5", "w") as file:
            file.update(arrays)
        return "a.h5"

    return write


RECORDS = np.rec.fromarrays([W, M, R], names="weight,mass,radius")
FORMS = {
    "Amsterdam": (text("a.dat", W, M, R), {"columns": ["weight", "M", "R"]}),
    "MultiNest": (text("a.txt", W, 1e4 - W, M, R), {"columns": ["weight", "skip", "M", "R"]}),
    "Maryland": (text("a.txt.gz", R, M, W), {"columns": ["radius", "mass", "weight"]}),
    "by place": (text("a.txt", R, M, W), {"columns": {"R": 1, "M": 2, "weight": 3}}),
    "by name": (text("a.txt", M, R, W, header="m r Likelihood"), {"columns": {"weight": 3}}),
    "csv": (text("a.csv", R, W, M, header="R (km),Weight,MASS", delimiter=",", comments=""), {}),
    "log weights": (text("a.txt", M, R, np.log(W) - 900, header="M R logwt"), {}),
    "npy": (npy(np.c_[M, R, W]), {"columns": ["M", "R", "weight"]}),
    "npy on its side": (npy(np.array([M, R, W])), {"columns": ["M", "R", "weight"]}),
    "npy records": (npy(RECORDS), {}),
    "npz": (npz, {}),
    "hdf5 records": (hdf5(prior=RECORDS[:9], posterior=RECORDS), {"dataset": "/posterior"}),
    "hdf5 group": (hdf5(**{"run/M": M, "run/R": R, "run/w": W}), {}),
}


def load(kind, folder, write, keys):
    return kind(name="x", file=write(folder), **keys).load(folder)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_density(tmp_path, form):
    clean = load(MassRadiusSamples, tmp_path, text("c.txt", M, R, W, header="M R weight"), {})
    found = load(MassRadiusSamples, tmp_path, *FORMS[form])
    for key in ("frame", "layout", "density"):
        np.testing.assert_allclose(found.data[key], clean.data[key], rtol=1e-6, atol=1e-12)


def test_columns_that_cannot_be_weights_are_passed_over(tmp_path):
    write = text("a.txt", np.arange(400), M, R, -W, header="row M R lnL")
    assert (
        "400 samples; M = column 2 (M), R = column 3 (R);"
        in (load(MassRadiusSamples, tmp_path, write, {}).notes[0])
    )


def binary(header=MERGER_HEADER, values=BINARY):
    return text("a.dat", values, header=header)


def band(*columns, header=""):
    return text("a.dat", *columns, header=header)


N = np.array([0.08, 0.12, 0.16])
LOW, HIGH = np.array([0.4, 1.0, 2.0]), np.array([0.5, 1.4, 3.0])
DETECTOR = "m1_detector_frame_Msun m2_detector_frame_Msun lambda1 lambda2"
FAULTS = [
    (MassRadiusSamples, text("a", R, M), {}, r'look swapped, as in columns = \["R", "M"\]'),
    (MassRadiusSamples, text("a", R, M, header="M R"), {}, "look swapped"),
    (MassRadiusSamples, text("a", M, 1e5 * R), {}, "not from 4 to 30 km"),
    (MassRadiusSamples, text("a", M, R, W), {}, "one may be a weight"),
    (MassRadiusSamples, text("a", M, R, W), {"columns": {"M": 1, "R": 2}}, "3 may be a weight"),
    (MassRadiusSamples, text("a", M, R, W, header="M R Likelihood"), {}, "may be a weight"),
    (MassRadiusSamples, text("a", M, R, W, header="M R z"), {}, r"3 \(z\) may be a weight"),
    (MassRadiusSamples, text("a", W, M, R), {"columns": ["M", "R", "weight"]}, "taken as R"),
    (MassRadiusSamples, text("a", M, R, W), {"columns": ["M", "R"]}, "has 3 columns"),
    (MassRadiusSamples, text("a", M, R, W), {"columns": ["M", "R", "wieght"]}, "mean 'weight'"),
    (MassRadiusSamples, text("a", M, R, W - 0.5, header="M R w"), {}, "weight is negative"),
    (MassRadiusSamples, text("a", M, R, W**40, header="M R w"), {}, "effective samples"),
    (MassRadiusSamples, text("a", M, 8 * M), {}, "lie on a line"),
    (MassRadiusSamples, text("a", M, np.r_[-1, R[1:]]), {}, "line 1: -1 in column 2 cannot be R"),
    (MassRadiusSamples, text("a", M, R), {"lowest_mass": 1.9}, "above the measured mass"),
    (MassRadiusSamples, npy(np.c_[M, np.r_[R[1:], np.nan]]), {}, "row 400: column 2 has no value"),
    (MassRadiusSamples, npy(np.array([{}])), {}, "cannot read"),
    (MassRadiusSamples, text("a.h5", M, R), {}, "cannot read"),
    (MassRadiusSamples, hdf5(a=RECORDS, b=RECORDS), {}, "set dataset to one of: a, b"),
    (MassRadiusSamples, hdf5(M=M, R=R, weight=W[1:]), {}, "does not hold 400 real numbers"),
    (MassRadiusSamples, hdf5(M=M, R=R, weight=W.astype("S")), {}, "does not hold 400 real"),
    (MassRadiusSamples, lambda _: "absent.dat", {}, "No such file"),
    (Merger, binary(DETECTOR), {}, "give the redshift"),
    (Merger, binary(DETECTOR), {"frame": "source"}, "is in the detector frame"),
    (Merger, binary("m1 m2 lambda1 lambda2"), {}, "shows no frame"),
    (Merger, binary(), {"redshift": 0.01}, "redshift has no effect"),
    (Merger, binary(""), {}, "no header"),
    (Merger, binary(values=BINARY[:, [0, 2, 1, 3]]), {}, "taken as m2"),
    (Merger, binary(f"{MERGER_HEADER} prob", np.c_[BINARY, W[:300]]), {}, "may be a weight"),
    (ChiralEft, band(N, HIGH, LOW), {}, "swapped"),
    (ChiralEft, band(N / 0.16, LOW, HIGH), {}, "must be in fm"),
    (ChiralEft, band(N, 1.6e33 * LOW, 1.6e33 * HIGH), {}, "MeV/fm"),
    (ChiralEft, band(N, LOW, HIGH, HIGH, header="n a b c"), {}, "which of its 4 columns"),
    (ChiralEft, band(N, LOW, HIGH), {"n_range": (0.1, 0.3)}, "within the band's 0.08 to 0.16"),
]


@pytest.mark.parametrize(("kind", "write", "keys", "message"), FAULTS)
def test_a_doubtful_file_gets_a_message(tmp_path, kind, write, keys, message):
    with pytest.raises(InputError, match=message):
        load(kind, tmp_path, write, keys)


def test_a_prior_that_ties_the_stars_is_recognised(tmp_path):
    tied = BINARY.copy()
    tied[:, 3] = tied[:, 2] * (tied[:, 0] / tied[:, 1]) ** 6
    assert "independent" in load(Merger, tmp_path, binary(), {}).notes[0]
    assert "common_eos" in load(Merger, tmp_path, binary(values=tied), {}).notes[0]


def test_published_samples_are_read_as_samples(shared_data):
    paths = sorted((shared_data / "nicer").iterdir())
    assert paths
    for path in paths:
        columns = {"Miller": ["R", "M"], "Riley": {"weight": 3}}
        choice = next((x for team, x in columns.items() if team in path.name), None)
        (note,) = MassRadiusSamples(name="x", file=str(path), columns=choice).load().notes
        assert " samples; M = " in note
