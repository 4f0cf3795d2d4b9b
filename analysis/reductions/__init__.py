"""The numbers of the analysis, with no drawing."""
