"""The release number, for the package, model cards and reports."""

__version__ = "0.2.0"
