"""The self-contained pages, and the summary that a notebook shows."""

from ordermcmc.views.report.page import notebook_summary, write_difference, write_report

__all__ = ["notebook_summary", "write_difference", "write_report"]
