dist_presets_DATA = \
	etc/rules/10x.rules \
	etc/rules/anndata.rules \
	etc/rules/biom.rules \
	etc/rules/bout.rules \
	etc/rules/cholla.rules \
	etc/rules/cooler.rules \
	etc/rules/dedalus.rules \
	etc/rules/fms.rules \
	etc/rules/gadget.rules \
	etc/rules/geant4.rules \
	etc/rules/lh5.rules \
	etc/rules/lheh5.rules \
	etc/rules/loom.rules \
	etc/rules/matlab.rules \
	etc/rules/mitgcm.rules \
	etc/rules/nemo.rules \
	etc/rules/netcdf.rules \
	etc/rules/nexus.rules \
	etc/rules/openpmd.rules \
	etc/rules/pytables.rules \
	etc/rules/roms.rules \
	etc/rules/vaex.rules \
	etc/rules/wrf.rules

completiondir = $(datadir)/bash-completion/completions
completion_DATA = etc/completion/h5concat
CLEANFILES += $(completion_DATA)
EXTRA_DIST += etc/h5concat.bash

etc/completion/h5concat: etc/h5concat.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp $(srcdir)/etc/h5concat.bash $@

# The example stays out of sysconfdir, so that installing never replaces a site's settings.
if HAVE_SLURM
dist_pkgdata_DATA = etc/burst_buffer.lua etc/h5concat.conf
endif
