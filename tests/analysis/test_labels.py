"""A user's label may be mathematics, but none breaks a figure or gives LaTeX a command."""

import re
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nsmpi.declarations import Quantity
from nsmpi_analysis import labels
from nsmpi_analysis.export.latex import as_text
from nsmpi_analysis.figures.style import axis_label, journal_style, new_figure, unit_below
from nsmpi_analysis.labels import mathematics, typeset
from support.launching import require

BAD = [
    r"\input{secret}",
    r"\immediate\write18{touch x}",
    r"x$ \input secret $y",
    r"^^5cinput secret",
    r"\csname input\endcsname secret",
    r"\in\ensuremathput secret",
    r"x}{",
    r"a_b_c",
    r"\frac{a}",
    "x % y",
    "a & b",
    "x\\",
    "!input secret",
    "{" * 90 + "x" + "}" * 90,
    "x" * 5000,
    "中",
    " ",
]
PIECES = [*"$\\^_{}%#&~ \n\x1b[x2é中", r"\input", r"\frac", r"\alpha", "Msun", "1e45"]
TEXT = st.lists(st.sampled_from(PIECES), max_size=7).map("".join)


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        (r"g_\sigma^2/m_\sigma^2", r"g_\sigma^2/m_\sigma^2"),
        (r"$\frac{m^*}{m}$", r"\frac{m^*}{m}"),
        (r"E_\text{sym}", r"E_\mathrm{sym}"),
        ("Γ_1", r"{\Gamma}_1"),
    ],
)
def test_mathematics_is_kept(label, expected):
    assert mathematics(label) == expected


@pytest.mark.parametrize("label", BAD, ids=range(len(BAD)))
def test_any_other_label_gives_way_to_the_name(label):
    assert axis_label(Quantity("my_x", "", label)) == r"$\mathrm{my\_x}$"


@settings(max_examples=60, deadline=None, derandomize=True)
@given(TEXT, TEXT)
@pytest.mark.filterwarnings("error")
def test_no_label_or_unit_breaks_a_figure_or_reaches_latex(label, unit):
    quantity = Quantity("x", unit, label)
    with journal_style():
        figure = new_figure(1, 1)
        figure.text(0, 0, axis_label(quantity))
        figure.text(0, 0, unit_below(axis_label(quantity)))
        figure.draw_without_rendering()
    assert not re.search(r"\\input|\^\^|\n|\x1b|(?<!\\)[%#&]", typeset(quantity, as_text))


@pytest.mark.slow
def test_latex_reads_every_allowed_command_and_no_file(tmp_path):
    require(shutil.which("pdflatex"), "pdflatex")
    special = {"left": r"\left(x\right)", "right": r"\left(x\right)"}
    good = [special.get(x, rf"y\{x}{{x}}{{y}}") for x in sorted(labels.ALLOWED_COMMANDS)]
    assert [x for x in good if mathematics(x) is None] == []
    lines = [typeset(Quantity("x", x, x), as_text) for x in (*good, *BAD, *map("${}$".format, BAD))]
    (tmp_path / "secret.tex").write_text(r"\undefined")
    body = "\n\n".join(lines)
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    )
    words = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "a.tex"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout
    assert "secret.tex" not in done.stdout
