# The promise that nothing is lost: safety cases, the fault sweep and the fuzzers.
