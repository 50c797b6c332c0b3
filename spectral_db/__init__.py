"""Spectra of lights, surfaces and cameras."""
