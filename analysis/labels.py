r"""Labels and units, made safe for Matplotlib and LaTeX.

They are the user's text, or a stranger's. LaTeX can read files and run programs, so a label counts
as mathematics only if it is made of the commands listed here, none of which needs a package.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate

from matplotlib.mathtext import MathTextParser
from pylatexenc.latexencode import unicode_to_latex

from nsmpi.declarations import Quantity, upright

LONGEST, DEEPEST = 200, 6  # characters, and nested braces
_COMMANDS = r"""
    alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi
    varpi rho varrho sigma varsigma tau upsilon phi varphi chi psi omega
    Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega
    mathrm mathit mathbf mathsf mathtt mathcal rm it bf cal
    bar hat tilde dot ddot vec check breve overline widehat widetilde frac sqrt left right
    log ln exp max min sin cos tan sinh cosh tanh arctan det lim sup inf sum prod int
    hbar ell partial nabla infty prime star ast dagger circ bullet odot oplus otimes
    pm mp times cdot div sim simeq approx equiv propto leq geq neq ll gg in to rightarrow leftarrow
    uparrow downarrow perp parallel mid vert langle rangle ldots cdots quad
"""
ALLOWED_COMMANDS = {*_COMMANDS.split(), *",;: _{}|%"}
_SYNONYMS = {"text": "mathrm", "textrm": "mathrm", "operatorname": "mathrm"}
_SYNONYMS |= {"le": "leq", "ge": "geq", "ne": "neq"}
_COMMAND = re.compile(r"\\([A-Za-z]+|.)")
# TeX reads ^^5c as a backslash, and GetDist an exclamation mark.
_ORDINARY = re.compile(r"(?!.*\^\^)[A-Za-z0-9 _^{}()\[\]|+\-*/=<>.,:;']*")
_MATHEMATICS_IN_UNIT = re.compile(r"(\$[^$]+\$|\^-?[0-9]+|\bMsun\b|\b1e-?[0-9]+\b)")


def one_line(text: str) -> str:
    """Without line breaks, or control characters that a terminal would obey."""
    return " ".join("".join(x if x.isprintable() else " " for x in text).split())


@lru_cache(maxsize=1024)
def mathematics(label: str) -> str | None:
    """A label as mathematics that LaTeX and Matplotlib both read; None if it is not such."""
    if len(label) > LONGEST:
        return None
    text = unicode_to_latex(one_line(label), non_ascii_only=True, unknown_char_warning=False)
    text = re.sub(r"^\$(.*)\$$", r"\1", text).replace(r"\ensuremath", "")
    text = _COMMAND.sub(lambda x: "\\" + _SYNONYMS.get(x[1], x[1]), text)
    rest = _COMMAND.sub(" ", text)
    depths = list(accumulate(((x == "{") - (x == "}") for x in rest), initial=0))
    if not (
        ALLOWED_COMMANDS.issuperset(_COMMAND.findall(text))
        and _ORDINARY.fullmatch(rest)
        and min(depths) == depths[-1] == 0
        and max(depths) <= DEEPEST
        and re.search(r"[^ {}]", text)
    ):
        return None
    try:
        MathTextParser("path").parse(f"${text}$")
    except (ValueError, RecursionError):
        return None
    return text


def symbol(quantity: Quantity) -> str:
    """Its label without the dollar signs, or its name if the label cannot be used."""
    return mathematics(quantity.label) or upright(quantity.name)


def heading(quantity: Quantity) -> str:
    """Its name and [unit], as plain text."""
    return f"{quantity.name} [{quantity.unit}]" if quantity.unit else quantity.name


def typeset(quantity: Quantity, as_text: Callable[[str], str]) -> str:
    """Its symbol and [unit]. `as_text` escapes the parts of the unit that are not mathematics."""
    parts = _MATHEMATICS_IN_UNIT.split(one_line(quantity.unit)[:LONGEST])
    unit = ""
    for i, part in enumerate(parts):
        found = _unit_mathematics(part) if i % 2 else None
        unit += as_text(part) if found is None else f"${found}$"
    return f"${symbol(quantity)}$" + (f" [{unit}]" if unit else "")


def _unit_mathematics(part: str) -> str | None:
    if part.startswith("$"):
        return mathematics(part)
    if part.startswith("^"):
        return f"^{{{part[1:]}}}"
    return r"M_\odot" if part == "Msun" else f"10^{{{part[2:]}}}"
