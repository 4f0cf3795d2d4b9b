"""A run in the formats of other tools."""

from nsmpi_analysis.export.folder import FORMATS, export

__all__ = ["FORMATS", "export"]
