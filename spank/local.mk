spank_common_sources = \
	spank/common/argv.c spank/common/argv.h \
	spank/common/checkpoint.c spank/common/checkpoint.h \
	spank/common/config.c spank/common/config.h \
	spank/common/job_description.c spank/common/job_description.h \
	spank/common/job_files.h \
	spank/common/node_folder.h \
	spank/common/request.c spank/common/request.h \
	spank/common/slurm_conf.c spank/common/slurm_conf.h \
	spank/common/stand_in.c spank/common/stand_in.h

# The helper's work, which h5concat run shares. It needs no library of Slurm's.
noinst_LTLIBRARIES += libjob.la
libjob_la_SOURCES = $(spank_common_sources) \
	spank/epilog/array_task.c spank/epilog/array_task.h \
	spank/epilog/election.c spank/epilog/election.h \
	spank/epilog/epilog.c spank/epilog/epilog.h \
	spank/epilog/mailbox.c spank/epilog/mailbox.h \
	spank/epilog/mpiexec_agent.c spank/epilog/mpiexec_agent.h \
	spank/epilog/node_state.c spank/epilog/node_state.h \
	spank/epilog/stage_out.c spank/epilog/stage_out.h \
	spank/epilog/stage_out_lead.c spank/epilog/stage_out_lead.h \
	spank/epilog/stage_out_plan.c spank/epilog/stage_out_plan.h \
	spank/job/array_folder.c spank/job/array_folder.h \
	spank/job/engine_args.c spank/job/engine_args.h \
	spank/job/engine_report.c spank/job/engine_report.h \
	spank/job/job.c spank/job/job.h \
	spank/job/live_engine.c spank/job/live_engine.h \
	spank/job/mpi_launch.c spank/job/mpi_launch.h \
	spank/job/process.c spank/job/process.h \
	spank/job/rank_exec.c spank/job/rank_exec.h \
	spank/job/run_engine.c spank/job/run_engine.h \
	spank/job/slurm_api.h \
	spank/job/status.c spank/job/status.h \
	spank/job/status_file.c spank/job/status_file.h
libjob_la_CPPFLAGS = $(AM_CPPFLAGS) $(JANSSON_CFLAGS)

h5concat_SOURCES += \
	spank/run/buffer_folder.c spank/run/buffer_folder.h \
	spank/run/cmd_finish.c \
	spank/run/cmd_run.c \
	spank/run/cmd_status.c \
	spank/run/commands.c spank/run/commands.h \
	spank/run/keeper.c spank/run/keeper.h \
	spank/run/keepers.c spank/run/keepers.h \
	spank/run/own_job.c spank/run/own_job.h \
	spank/run/program.c spank/run/program.h \
	spank/run/run_restart.c spank/run/run_restart.h \
	spank/run/slurm_commands.c \
	spank/run/steps.c spank/run/steps.h

if HAVE_SLURM
SPANK_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CFLAGS)

# All that runs as root.
root_sources = \
	spank/plugin/job_folder.c spank/plugin/job_folder.h \
	spank/plugin/job_groups.c spank/plugin/job_groups.h \
	spank/plugin/run_as_user.c spank/plugin/run_as_user.h \
	spank/plugin/prolog_epilog.c spank/plugin/prolog_epilog.h \
	spank/plugin/epilog_timeout.c spank/plugin/epilog_timeout.h

# Slurm's daemons load this, so it has its own util/ and options/, never with a sanitizer.
plugin_LTLIBRARIES = h5concat.la
h5concat_la_SOURCES = $(util_sources) $(options_sources) $(spank_common_sources) $(root_sources) \
	spank/plugin/plugin.c \
	spank/plugin/outside_view.c spank/plugin/outside_view.h \
	spank/plugin/restart.c spank/plugin/restart.h \
	spank/plugin/step.h \
	spank/plugin/stepd.c spank/plugin/stepd.h \
	spank/plugin/submit.c spank/plugin/submit.h \
	spank/plugin/task_folder.c spank/plugin/task_folder.h
h5concat_la_CPPFLAGS = $(SPANK_CPPFLAGS)
h5concat_la_CFLAGS = $(COMMON_CFLAGS)
h5concat_la_LDFLAGS = -module -avoid-version -export-symbols-regex '^(slurm_spank_|plugin_|spank_plugin_)'
h5concat_la_LIBADD = $(XXHASH_LIBS)

pkglibexec_PROGRAMS = h5concat-job h5concat-epilog

h5concat_job_SOURCES = spank/helper_main.c \
	spank/job/doctor.c spank/job/doctor.h \
	spank/job/last_step.c spank/job/last_step.h \
	spank/job/live_daemon.c spank/job/live_daemon.h \
	spank/job/slurm_library.c spank/job/slurm_library.h
h5concat_job_CPPFLAGS = $(SPANK_CPPFLAGS) $(JANSSON_CFLAGS)
h5concat_job_LDADD = libjob.la libbase.la $(SLURM_LIBS) $(JANSSON_LIBS) -ldl -lm

h5concat_epilog_SOURCES = $(spank_common_sources) $(root_sources) spank/plugin/epilog_main.c
h5concat_epilog_CPPFLAGS = $(SPANK_CPPFLAGS)
h5concat_epilog_LDADD = libbase.la

# Nothing links against a plugin.
install-data-hook:
	rm -f '$(DESTDIR)$(plugindir)/h5concat.la'

uninstall-local:
	rm -f '$(DESTDIR)$(plugindir)/h5concat.so'
endif
