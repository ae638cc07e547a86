"""Training the forecaster."""
