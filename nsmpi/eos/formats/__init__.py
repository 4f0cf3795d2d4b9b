"""The formats in which EOS tables are kept."""
