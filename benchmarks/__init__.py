"""The benchmarks behind every figure in the docs. `python -m benchmarks NAME LOGS` runs one."""
