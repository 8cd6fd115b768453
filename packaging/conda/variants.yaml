# statx came with glibc 2.28, which is also that of the oldest systems in use.
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
