man_MANS = man/h5concat.1
if HAVE_SLURM
man_MANS += man/h5concat.conf.5 man/spank_h5concat.8
endif
CLEANFILES += $(man_MANS)
EXTRA_DIST += man/h5concat.1.in man/h5concat.conf.5.in man/spank_h5concat.8.in

# The pages name the paths of this very installation.
fill_in_paths = $(MKDIR_P) $(@D) && sed -e 's|@VERSION[@]|$(VERSION)|g' -e 's|@bindir[@]|$(bindir)|g' \
	-e 's|@sysconfdir[@]|$(sysconfdir)|g' -e 's|@pkgdatadir[@]|$(pkgdatadir)|g' \
	-e 's|@plugindir[@]|$(plugindir)|g' -e 's|@pkglibexecdir[@]|$(pkglibexecdir)|g' \
	-e 's|@docdir[@]|$(docdir)|g' -e 's|@MPI_FAMILY[@]|$(MPI_FAMILY)|g' \
	-e 's|@gpu_module[@]|$(gpu_module)|g' -e 's|@MPIEXEC[@]|$(MPIEXEC)|g' -e 's|@SRUN[@]|$(SRUN)|g' \
	$(srcdir)/$@.in >$@

man/h5concat.1: man/h5concat.1.in Makefile
	$(AM_V_GEN)$(fill_in_paths)
man/h5concat.conf.5: man/h5concat.conf.5.in Makefile
	$(AM_V_GEN)$(fill_in_paths)
man/spank_h5concat.8: man/spank_h5concat.8.in Makefile
	$(AM_V_GEN)$(fill_in_paths)
