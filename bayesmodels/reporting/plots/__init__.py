"""Figures for journals. Importing any module here loads Matplotlib."""
