"""The benchmarks behind every figure in the docs. `dribblecast bench NAME LOGS` runs one."""
