# Each layer includes only those below it: base, model, io, stage.
base_sources = \
	engine/base/buffer.c engine/base/buffer.h \
	engine/base/error.c engine/base/error.h \
	engine/base/files.c engine/base/files.h \
	engine/base/finding.c engine/base/finding.h \
	engine/base/intern.c engine/base/intern.h \
	engine/base/key.c engine/base/key.h \
	engine/base/log.c engine/base/log.h \
	engine/base/memory.c engine/base/memory.h \
	engine/base/number.h \
	engine/base/options.c engine/base/options.h \
	engine/base/parallel.c engine/base/parallel.h \
	engine/base/parts.c engine/base/parts.h \
	engine/base/paths.c engine/base/paths.h \
	engine/base/pattern.c engine/base/pattern.h \
	engine/base/rule.c engine/base/rule.h \
	engine/base/rules_file.c engine/base/rules_file.h \
	engine/base/selection.c engine/base/selection.h \
	engine/base/selector.c engine/base/selector.h \
	engine/base/superblock.c engine/base/superblock.h \
	engine/base/text.c engine/base/text.h

model_sources = \
	engine/model/block.c engine/model/block.h \
	engine/model/bounds.h \
	engine/model/box.c engine/model/box.h \
	engine/model/buckets.c engine/model/buckets.h \
	engine/model/catalog.c engine/model/catalog.h \
	engine/model/checksum.c engine/model/checksum.h \
	engine/model/columns.c engine/model/columns.h \
	engine/model/conflicts.c engine/model/conflicts.h \
	engine/model/convert.c engine/model/convert.h \
	engine/model/derived.c engine/model/derived.h \
	engine/model/flat.c engine/model/flat.h \
	engine/model/form.c engine/model/form.h \
	engine/model/inputs.c engine/model/inputs.h \
	engine/model/instant.c engine/model/instant.h \
	engine/model/lane.c engine/model/lane.h \
	engine/model/lot.c engine/model/lot.h \
	engine/model/manifest.c engine/model/manifest.h \
	engine/model/mapping.c engine/model/mapping.h \
	engine/model/match.c engine/model/match.h \
	engine/model/mosaic.c engine/model/mosaic.h \
	engine/model/omissions.c engine/model/omissions.h \
	engine/model/parcel.h \
	engine/model/permutation.c engine/model/permutation.h \
	engine/model/pipeline.c engine/model/pipeline.h \
	engine/model/placement.c engine/model/placement.h \
	engine/model/plan.c engine/model/plan.h \
	engine/model/planner.c engine/model/planner.h \
	engine/model/predicate.c engine/model/predicate.h \
	engine/model/queue.c engine/model/queue.h \
	engine/model/ragged.c engine/model/ragged.h \
	engine/model/reconcile.c engine/model/reconcile.h \
	engine/model/runs.c engine/model/runs.h \
	engine/model/scales.c engine/model/scales.h \
	engine/model/schedule.c engine/model/schedule.h \
	engine/model/shares.c engine/model/shares.h \
	engine/model/sketch.c engine/model/sketch.h \
	engine/model/slices.c engine/model/slices.h \
	engine/model/statistics.c engine/model/statistics.h \
	engine/model/storage.c engine/model/storage.h \
	engine/model/subset.c engine/model/subset.h \
	engine/model/sums.c engine/model/sums.h \
	engine/model/tables.c engine/model/tables.h \
	engine/model/task.c engine/model/task.h \
	engine/model/term.c engine/model/term.h \
	engine/model/tile.c engine/model/tile.h \
	engine/model/type.c engine/model/type.h \
	engine/model/values.c engine/model/values.h \
	engine/model/verbs.c engine/model/verbs.h \
	engine/model/widen.c engine/model/widen.h

io_sources = \
	engine/io/census.c engine/io/census.h \
	engine/io/chunk_tree.c engine/io/chunk_tree.h \
	engine/io/chunks.c engine/io/chunks.h \
	engine/io/codec.c engine/io/codec.h \
	engine/io/contiguous.c engine/io/contiguous.h \
	engine/io/counts.c engine/io/counts.h \
	engine/io/dealer.c engine/io/dealer.h \
	engine/io/dependence.c engine/io/dependence.h \
	engine/io/describe.c engine/io/describe.h \
	engine/io/driver.c engine/io/driver.h \
	engine/io/events.c engine/io/events.h \
	engine/io/fetch.c engine/io/fetch.h \
	engine/io/h5.c engine/io/h5.h \
	engine/io/headcount.c engine/io/headcount.h \
	engine/io/header.c engine/io/header.h \
	engine/io/heaps.c engine/io/heaps.h \
	engine/io/interrupt.c engine/io/interrupt.h \
	engine/io/inventory.c engine/io/inventory.h \
	engine/io/joiner.c engine/io/joiner.h \
	engine/io/key_rows.c engine/io/key_rows.h \
	engine/io/keys.c engine/io/keys.h \
	engine/io/ledger.c engine/io/ledger.h \
	engine/io/lender.c engine/io/lender.h \
	engine/io/listing.c engine/io/listing.h \
	engine/io/manifest_file.c engine/io/manifest_file.h \
	engine/io/memo.c engine/io/memo.h \
	engine/io/output.c engine/io/output.h \
	engine/io/packer.c engine/io/packer.h \
	engine/io/reader.c engine/io/reader.h \
	engine/io/references.c engine/io/references.h \
	engine/io/relay.c engine/io/relay.h \
	engine/io/reshaper.c engine/io/reshaper.h \
	engine/io/round.c engine/io/round.h \
	engine/io/sequence.c engine/io/sequence.h \
	engine/io/shards.c engine/io/shards.h \
	engine/io/shelf.c engine/io/shelf.h \
	engine/io/shuffle.c engine/io/shuffle.h \
	engine/io/siblings.c engine/io/siblings.h \
	engine/io/sightings.c engine/io/sightings.h \
	engine/io/signature.c engine/io/signature.h \
	engine/io/skeleton.c engine/io/skeleton.h \
	engine/io/source.c engine/io/source.h \
	engine/io/spool.c engine/io/spool.h \
	engine/io/stripes.c engine/io/stripes.h \
	engine/io/survey.c engine/io/survey.h \
	engine/io/swap.c engine/io/swap.h \
	engine/io/sweep.c engine/io/sweep.h \
	engine/io/team.c engine/io/team.h \
	engine/io/walk.c engine/io/walk.h

stage_sources = \
	engine/stage/amend.c engine/stage/amend.h \
	engine/stage/claim.c engine/stage/claim.h \
	engine/stage/find.c engine/stage/find.h \
	engine/stage/info.c engine/stage/info.h \
	engine/stage/layout.c engine/stage/layout.h \
	engine/stage/merge.h \
	engine/stage/move.c engine/stage/move.h \
	engine/stage/publish.c engine/stage/publish.h \
	engine/stage/scan.c engine/stage/scan.h \
	engine/stage/sort.c engine/stage/sort.h \
	engine/stage/verify.c engine/stage/verify.h

ENGINE_CPPFLAGS = $(AM_CPPFLAGS) $(HDF5_CFLAGS) $(MPI_CFLAGS) $(DEFLATE_CFLAGS) $(ISAL_CFLAGS) \
	$(JANSSON_CFLAGS)

noinst_LTLIBRARIES += libbase.la libengine.la
libbase_la_SOURCES = $(base_sources)
libbase_la_LIBADD = $(XXHASH_LIBS)

libengine_la_SOURCES = $(model_sources) $(io_sources) $(stage_sources)
libengine_la_CPPFLAGS = $(ENGINE_CPPFLAGS)
libengine_la_LIBADD = libbase.la libjoin.la $(HDF5_LIBS) $(MPI_LIBS) $(DEFLATE_LIBS) $(ISAL_LIBS) \
	$(JANSSON_LIBS) -ldl -lm

bin_PROGRAMS = h5concat
h5concat_SOURCES = engine/doctor.c engine/doctor.h engine/main.c \
	engine/report.c engine/report.h engine/run.c engine/run.h
h5concat_CPPFLAGS = $(ENGINE_CPPFLAGS)
# libtool does not pass a library's run-time paths on to its users.
h5concat_LDADD = libengine.la $(HDF5_LIBS) $(MPI_LIBS) $(ISAL_LIBS)
