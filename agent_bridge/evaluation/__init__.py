"""Measuring a model, in process or through the wire."""
