"""The run file. This package alone knows its HDF5 layout, which docs/run-file.md describes."""

from nsmpi.runfile.creation import write_derived
from nsmpi.runfile.layout import FORMAT_VERSION
from nsmpi.runfile.reader import RunFile

__all__ = ["FORMAT_VERSION", "RunFile", "write_derived"]
