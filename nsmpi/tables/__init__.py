"""Tabulated EOSs: reading them, their stars, and their scores against a study."""

from nsmpi.eos.formats.reading import FORMATS, read_table
from nsmpi.tables.scoring import Score, score
from nsmpi.tables.stars import Stars, star

__all__ = ["FORMATS", "Score", "Stars", "read_table", "score", "star"]
