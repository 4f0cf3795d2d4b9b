"""Drawing. Every number drawn comes from nsmpi_analysis.reductions."""
