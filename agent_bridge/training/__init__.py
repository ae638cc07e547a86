"""Fitting a model to a dataset. Nothing here is imported by a sidecar."""
