"""All that is particular to Grundler & Li (arXiv:2602.06696): their findings and figures."""
