"""Every format gives the same rows; what is ambiguous or broken gets a message that names it."""

import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nsmpi.barotrope_table import BarotropeTable, builtin_crust
from nsmpi.errors import InputError
from nsmpi.tables import read_table
from nsmpi.tables.formats import read_arrays
from support import table_files as files
from support.plain_crossover import CRUST_FILE
from support.table_files import DYN_CM2, G_CM3, PASCAL, PER_M2, lines, polytrope, write

EOS = polytrope()
EPS, P, N = EOS.eps, EOS.pressure, EOS.n


def assert_same(rows, n=True):
    np.testing.assert_allclose([rows.eps, rows.pressure], [EPS, P], rtol=1e-8)
    if n:
        np.testing.assert_allclose(rows.n, N, rtol=1e-12)
    else:
        assert rows.n is None


@pytest.mark.parametrize("layout", ["text", "lal", "lal_nine", "rns", "lorene", "compose"])
def test_each_format_is_recognised(tmp_path, layout):
    path, format = getattr(files, layout)(tmp_path, EOS), layout.removesuffix("_nine")
    for rows in (read_table(path), read_table(path, format)):
        assert (rows.format, rows.notes) == (format, ())
        assert_same(rows, n=layout != "lal")


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("# cold matter:  nb[fm^-3]  rho[g/cm^3]  P[dyn/cm^2]", (N, EPS * G_CM3, P * DYN_CM2)),
        ("n_fm3 eps_MeV_fm3 p_MeV_fm3", (N, EPS, P)),
        ("N/N_0 PRESSURE(Pa) Energy_Density(J/m³)", (N / 0.16, P * PASCAL, EPS * PASCAL)),
        ("rho[fm^-3] e[GeV/fm3] p[km^-2]", (N, EPS / 1e3, P * PER_M2 * 1e6)),
        (
            "rho[g/cc] e[fm^-4] p[fm^-4] n[1/cm^3]",
            (N, EPS / 197.32698046, P / 197.32698046, N * 1e39),
        ),
        ("n eps P P_e\nfm^-3 MeV/fm^3 MeV/fm^3 MeV/fm^3", (N, EPS, P, P / 7)),
    ],
)
def test_headers_as_people_write_them(tmp_path, header, columns):
    assert_same(read_table(write(tmp_path / "eos.txt", f"{header}\n{lines(*columns)}")))


def test_a_spreadsheets_file_in_falling_order_and_gzipped(tmp_path):
    body = lines(EPS[::-1], P[::-1], separator=";").replace(".", ",")
    content = f"\ufeffMy EOS\n\nEnergy density (MeV fm^-3);Pressure (MeV fm^-3)\n{body};\n"
    path = tmp_path / "eos.csv.gz"
    path.write_bytes(gzip.compress(content.replace("\n", "\r\n").encode()))
    assert_same(read_table(path), n=False)


def test_the_built_in_crust_is_a_table_too():
    np.testing.assert_array_equal(read_table(CRUST_FILE).pressure, builtin_crust().pressure)


def test_units_are_never_guessed(tmp_path):
    bare = files.lal(tmp_path, EOS).rename(tmp_path / "renamed.dat")
    with pytest.raises(InputError, match=r"has no header.*--format"):
        read_table(bare)
    assert_same(read_table(bare, "lal"), n=False)
    assert_same(read_table(bare, columns="P[m^-2],eps[m^-2]"), n=False)
    assert_same(read_table(bare, columns="P,eps", units="1/m^2"), n=False)

    named = write(tmp_path / "named.txt", "n eps P\n" + lines(N, EPS * G_CM3, P))
    with pytest.raises(InputError, match=r"column 2 \(eps\) has no unit"):
        read_table(named)
    rows = read_table(named, units="eps=g/cm^3,P=MeV/fm^3")
    assert_same(rows, n=False)
    assert "column 1 (n) is not used" in rows.notes[0]
    assert_same(read_table(named, units={"eps": "g/cm3", "pressure": "MeV/fm3", "n": "fm^-3"}))


@pytest.mark.parametrize(
    ("header", "columns", "message"),
    [
        ("eps[MeV] P[MeV/fm^3]", (EPS, P), "'MeV' is no known unit of eps"),
        ("eps[1e14g/cm^3] P[MeV/fm^3]", (EPS, P), "no known unit"),
        ("log10(eps) log10(P)", (np.log10(EPS), np.log10(P)), "are unknown"),
        ("eps[MeV/fm^3] P[MeV/fm^3]", (P, EPS), "swapped"),
        ("eps[g/cm^3] P[g/cm^3]", (EPS, P), "is a unit or the format wrong"),
        ("eps[MeV/fm^3] P[MeV/fm^3] n[cm^-3]", (EPS, P, N), "MeV a baryon"),
        ("rho[MeV/fm^3] P[MeV/fm^3] n[fm^-3]", (931 * N, P, N), "only the rest-mass density"),
        ("e[MeV/fm^3] eps[MeV/fm^3] P[MeV/fm^3]", (EPS, EPS, P), "could each be"),
        ("eps[MeV/fm^3] P[MeV/fm^3]", (EPS[-1:], P[-1:]), "fewer than two rows"),
        ("eps[MeV/fm^3] P[MeV/fm^3]", (EPS, P[::-1]), "never rises"),
        (
            "eps[MeV/fm^3] P[MeV/fm^3]",
            (EPS, np.where(EPS[140] == EPS, P / 10, P)),
            "line 142.*below",
        ),
        (
            "eps[MeV/fm^3] P[MeV/fm^3]",
            (EPS, np.where(EPS[140] == EPS, -P, P)),
            "line 142.*positive",
        ),
        ("eps[MeV/fm^3] P[MeV/fm^3]", (EPS, np.where(EPS[140] == EPS, np.nan, P)), "line 142"),
    ],
)
def test_a_wrong_table_is_refused(tmp_path, header, columns, message):
    with pytest.raises(InputError, match=message):
        read_table(write(tmp_path / "eos.txt", f"{header}\n{lines(*columns)}"))


@pytest.mark.parametrize("layout", ["rns", "lorene", "compose"])
def test_a_file_cut_short_is_refused(tmp_path, layout):
    path = getattr(files, layout)(tmp_path, EOS)
    file = path / "eos.thermo" if path.is_dir() else path
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:-5]))
    with pytest.raises(InputError, match=r"162.*167|167.*162"):
        read_table(path)


def test_compose_must_be_whole_and_cold(tmp_path):
    folder = files.compose(tmp_path, EOS)
    assert_same(read_table(folder / "eos.thermo"))
    write(folder / "eos.t", "1\n2\n0.1\n30\n")
    with pytest.raises(InputError, match="temperature of 30 MeV"):
        read_table(folder)
    (folder / "eos.nb").unlink()
    with pytest.raises(InputError, match=r"has no eos\.nb"):
        read_table(folder)


def test_a_small_dip_becomes_one_density_jump():
    rows = read_arrays([100, 200, 300, 400, 800], [1, 20, 19.9, 19, 76], None, None)
    np.testing.assert_allclose(rows.eps, [100, 200, 400 * np.sqrt(20 / 19), 800])
    np.testing.assert_array_equal(rows.pressure, [1, 20, 20, 76])
    assert "dips by up to 5% in 2 rows, above eps = 200" in rows.notes[0]


def test_an_eos_ends_where_it_turns_unstable():
    rows = read_arrays([100, 200, 300, 400, 500], [1, 20, 50, 30, -4], None, None)
    assert rows.eps[-1] == 300
    assert "ends there" in rows.notes[0]


def test_an_n_that_stalls_is_mended_or_dropped():
    eps, pressure = [100, 100.5, 101, 400], [1, 1.1, 1.2, 50]
    rows = read_arrays(eps, pressure, [0.1, 0.1, 0.101, 0.38], None)
    np.testing.assert_allclose(rows.n, [0.1, 0.1005, 0.101, 0.38])
    rows = read_arrays(eps, pressure, [0.1, 0.08, 0.101, 0.38], None)
    assert rows.n is None
    assert "index 1" in rows.notes[0]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.integers(0, 12), st.sampled_from([-1, 0, 0.95, 0.97, 1, 1, 1.02, 5, 9])),
        max_size=8,
    )
)
def test_any_rows_are_refused_or_become_a_barotrope_that_owns_up_to_changes(pairs):
    eps, pressure = np.array(pairs, dtype=float).reshape(-1, 2).T * [[50], [1]]
    try:
        rows = read_arrays(eps, pressure, None, None)
    except InputError:
        return
    table = BarotropeTable(rows.eps, rows.pressure)
    kept = np.interp(eps, rows.eps, rows.pressure)
    assert rows.notes or table.self_bound or np.allclose(kept, pressure)
