"""Tools for preparing a tournament: collecting drills, and packing the sidecar."""
