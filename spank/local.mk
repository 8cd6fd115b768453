if HAVE_SLURM
SPANK_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CFLAGS)

site_sources = spank/handover.h spank/request.c spank/request.h spank/site.c spank/site.h

# All that runs as root.
root_sources = \
	spank/folder.c spank/folder.h \
	spank/launch.c spank/launch.h \
	spank/script.c spank/script.h \
	spank/timeout.c spank/timeout.h

# Slurm's daemons load this, so it has its own copy of the base, never built with a sanitizer.
plugin_LTLIBRARIES = h5concat.la
h5concat_la_SOURCES = $(base_sources) $(site_sources) $(root_sources) spank/plugin.c \
	spank/step.c spank/step.h \
	spank/submit.c spank/submit.h
h5concat_la_CPPFLAGS = $(SPANK_CPPFLAGS)
h5concat_la_CFLAGS = $(COMMON_CFLAGS)
h5concat_la_LDFLAGS = -module -avoid-version -export-symbols-regex '^(slurm_spank_|plugin_|spank_plugin_)'
h5concat_la_LIBADD = $(XXHASH_LIBS)

pkglibexec_PROGRAMS = h5concat-job h5concat-epilog

h5concat_job_SOURCES = $(site_sources) \
	spank/job/checkup.c spank/job/checkup.h \
	spank/job/clearing.c spank/job/clearing.h \
	spank/job/command.c spank/job/command.h \
	spank/job/controller.c spank/job/controller.h \
	spank/job/epilog.c spank/job/epilog.h \
	spank/job/job.c spank/job/job.h \
	spank/job/last_step.c spank/job/last_step.h \
	spank/job/launcher.c spank/job/launcher.h \
	spank/job/main.c \
	spank/job/meeting.c spank/job/meeting.h \
	spank/job/member.c spank/job/member.h \
	spank/job/merge.c spank/job/merge.h \
	spank/job/outcome.c spank/job/outcome.h \
	spank/job/process.c spank/job/process.h \
	spank/job/rank.c spank/job/rank.h \
	spank/job/rendezvous.c spank/job/rendezvous.h \
	spank/job/rescue.c spank/job/rescue.h \
	spank/job/stage_out.c spank/job/stage_out.h \
	spank/job/words.c spank/job/words.h
h5concat_job_CPPFLAGS = $(SPANK_CPPFLAGS) $(JANSSON_CFLAGS)
h5concat_job_LDADD = libbase.la $(SLURM_LIBS) $(JANSSON_LIBS) -ldl -lm

h5concat_epilog_SOURCES = $(site_sources) $(root_sources) spank/epilog_main.c
h5concat_epilog_CPPFLAGS = $(SPANK_CPPFLAGS)
h5concat_epilog_LDADD = libbase.la

# Nothing links against a plugin.
install-data-hook:
	rm -f '$(DESTDIR)$(plugindir)/h5concat.la'

uninstall-local:
	rm -f '$(DESTDIR)$(plugindir)/h5concat.so'
endif
