# Build with: rpmbuild -tb h5concat-VERSION.tar.gz
# The paths are those of Fedora's and EPEL's Open MPI, which also holds its parallel HDF5.
%{!?mpi_prefix: %global mpi_prefix %{_libdir}/openmpi}
%{!?mpi_include: %global mpi_include %{_includedir}/openmpi-%{_arch}}
%{!?slurm_release: %global slurm_release %(rpm -q --qf '%%{VERSION}' slurm-devel | cut -d. -f1,2)}

Name:           h5concat
Version:        0.1.0
Release:        1%{?dist}
Summary:        Parallel merger of per-rank HDF5 files
License:        Unspecified
Source0:        %{name}-%{version}.tar.gz
BuildRequires:  gcc make pkgconfig
BuildRequires:  hdf5-openmpi-devel jansson-devel libdeflate-devel openmpi-devel xxhash-devel
BuildRequires:  blosc-devel liblzf-devel libzstd-devel lz4-devel
BuildRequires:  slurm-devel
Requires:       openmpi

%description
Merges the HDF5 files that the ranks of a parallel job wrote into one compact
file, alone or under mpiexec or srun.

%package slurm
Summary:        Slurm plugin that merges a job's HDF5 files when it ends
Requires:       %{name}%{?_isa} = %{version}-%{release}
Requires:       slurm >= %{slurm_release}
Requires:       slurm < %{slurm_release}.999

%description slurm
Adds --h5-concat to sbatch, salloc and srun. A plugin loads only in the
release of Slurm that it was built for.

%prep
%autosetup

%build
export PKG_CONFIG_PATH=%{mpi_prefix}/lib/pkgconfig
%configure --with-slurm --with-mpi=%{mpi_prefix} CPPFLAGS=-I%{mpi_include}
%make_build

%install
%make_install
install -D -m 644 etc/h5concat.conf %{buildroot}%{_sysconfdir}/h5concat.conf
# It holds the GPU module, if nvcc was found.
mkdir -p %{buildroot}%{_libdir}/h5concat

%files
%{_docdir}/h5concat
%{_bindir}/h5concat
%{_libdir}/h5concat
%dir %{_datadir}/h5concat
%{_datadir}/h5concat/rules
%{_datadir}/bash-completion/completions/h5concat
%{_mandir}/man1/*

%files slurm
%config(noreplace) %{_sysconfdir}/h5concat.conf
%{_libdir}/slurm/h5concat.so
%{_libexecdir}/h5concat
%{_datadir}/h5concat/burst_buffer.lua
%{_datadir}/h5concat/h5concat.conf
%{_mandir}/man5/*
%{_mandir}/man8/*
