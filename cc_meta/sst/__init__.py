"""Sensor-to-Sensor Transfer (Koskinen, Yang and Kämäräinen, BMVC 2020)."""
