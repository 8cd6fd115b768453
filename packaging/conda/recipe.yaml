# The engine and h5concat run, for users without root. From the top of the source:
#
#   rattler-build build --recipe packaging/conda --channel conda-forge --output-dir ../conda-channel
#
# The plugin is left out, since it loads only in the release of Slurm that it was built for.
package:
  name: h5concat
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - test -e configure || autoreconf -i
    - mkdir build-conda && cd build-conda
    - ../configure --prefix="$PREFIX" --with-mpi="$PREFIX" --with-hdf5="$PREFIX" --with-isal="$PREFIX" --without-slurm --without-cuda
    - make -j"$CPU_COUNT" install

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ stdlib('c') }}
    - autoconf
    - automake
    - libtool
    - make
    - pkg-config
  host:
    - blosc
    - hdf5 * mpi_openmpi*
    - isa-l
    - jansson
    - libdeflate
    - liblzf
    - lz4-c
    - openmpi
    - xxhash
    - zstd

tests:
  - script:
      - h5concat --help | grep -q ' netcdf '
      - h5concat run --buffer-dir . -- true

about:
  summary: Merges the per-rank HDF5 and netCDF files of a parallel job into one
