"""Spectra of lights, surfaces and cameras, each with its source.

Every spectrum is a NumPy array on `spectral_db.grid.WAVELENGTHS`. colour-science takes a second
to import, so it is imported by the functions that read its tables, and no sooner.
"""
