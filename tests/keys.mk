# The hash join, and keys.
