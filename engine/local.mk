# A file includes only its own folder and those before it here. scripts/lint checks that.
util_sources = \
	engine/util/arith.h \
	engine/util/buffer.c engine/util/buffer.h \
	engine/util/cgroup.c engine/util/cgroup.h \
	engine/util/error.c engine/util/error.h \
	engine/util/file_system.c engine/util/file_system.h \
	engine/util/folders.c engine/util/folders.h \
	engine/util/fs.c engine/util/fs.h \
	engine/util/h5_magic.c engine/util/h5_magic.h \
	engine/util/id_table.c engine/util/id_table.h \
	engine/util/json.h \
	engine/util/last_words.c engine/util/last_words.h \
	engine/util/log.c engine/util/log.h \
	engine/util/memory.c engine/util/memory.h \
	engine/util/mpi_library.c engine/util/mpi_library.h \
	engine/util/notices.c engine/util/notices.h \
	engine/util/paths.c engine/util/paths.h \
	engine/util/radix_sort.h \
	engine/util/random.c engine/util/random.h \
	engine/util/records.c engine/util/records.h \
	engine/util/text.c engine/util/text.h \
	engine/util/threads.c engine/util/threads.h \
	engine/util/value.c engine/util/value.h \
	engine/util/varint.c engine/util/varint.h \
	engine/util/writers.c engine/util/writers.h

options_sources = \
	engine/options/box_spec.c engine/options/box_spec.h \
	engine/options/checkpoint_spec.c engine/options/checkpoint_spec.h \
	engine/options/codec_spec.c engine/options/codec_spec.h \
	engine/options/expression.c engine/options/expression.h \
	engine/options/file_pattern.c engine/options/file_pattern.h \
	engine/options/filter_spec.c engine/options/filter_spec.h \
	engine/options/formula.c engine/options/formula.h \
	engine/options/key_spec.c engine/options/key_spec.h \
	engine/options/object_selector.c engine/options/object_selector.h \
	engine/options/options.c engine/options/options.h \
	engine/options/output_names.c engine/options/output_names.h \
	engine/options/rule_syntax.c engine/options/rule_syntax.h \
	engine/options/rules_file.c engine/options/rules_file.h \
	engine/options/selector_index.c engine/options/selector_index.h \
	engine/options/tile_settings.c engine/options/tile_settings.h

comm_sources = \
	engine/comm/comm.c engine/comm/comm.h \
	engine/comm/input_set.c engine/comm/input_set.h \
	engine/comm/launcher.c engine/comm/launcher.h \
	engine/comm/resources.c engine/comm/resources.h \
	engine/comm/signals.c engine/comm/signals.h
if HAVE_MPI
comm_sources += engine/comm/with_mpi.c
else
comm_sources += engine/comm/without_mpi.c
endif

hdf5_sources = \
	engine/hdf5/box.c engine/hdf5/box.h \
	engine/hdf5/checksum.c engine/hdf5/checksum.h \
	engine/hdf5/datatype.c engine/hdf5/datatype.h \
	engine/hdf5/element_layout.c engine/hdf5/element_layout.h \
	engine/hdf5/file_signature.c engine/hdf5/file_signature.h \
	engine/hdf5/heap_check.c engine/hdf5/heap_check.h \
	engine/hdf5/library.c engine/hdf5/library.h \
	engine/hdf5/packed_values.c engine/hdf5/packed_values.h \
	engine/hdf5/type_convert.c engine/hdf5/type_convert.h \
	engine/hdf5/type_promote.c engine/hdf5/type_promote.h \
	engine/hdf5/vfd.c engine/hdf5/vfd.h

format_sources = \
	engine/format/btree2.c engine/format/btree2.h \
	engine/format/btree2_index.c \
	engine/format/chunk_btree.c engine/format/chunk_btree.h \
	engine/format/chunk_index.c engine/format/chunk_index.h \
	engine/format/earliest_btree.c engine/format/earliest_btree.h \
	engine/format/earliest_header.c engine/format/earliest_header.h \
	engine/format/extensible_array.c \
	engine/format/fields.c engine/format/fields.h \
	engine/format/fixed_array.c \
	engine/format/fractal_heap.c engine/format/fractal_heap.h \
	engine/format/global_heap.c engine/format/global_heap.h \
	engine/format/group_writer.c engine/format/group_writer.h \
	engine/format/header_writer.c engine/format/header_writer.h \
	engine/format/index_parts.c engine/format/index_parts.h \
	engine/format/links.c engine/format/links.h \
	engine/format/messages.c engine/format/messages.h \
	engine/format/object_header.c engine/format/object_header.h \
	engine/format/storage.c engine/format/storage.h

codec_sources = \
	engine/codec/blocks.h \
	engine/codec/byte_shuffle.c engine/codec/byte_shuffle.h \
	engine/codec/chunk_encoder.c engine/codec/chunk_encoder.h \
	engine/codec/codec.c engine/codec/codec.h \
	engine/codec/huffman.c engine/codec/huffman.h \
	engine/codec/deflate.c \
	engine/codec/filter_class.h \
	engine/codec/filters.c engine/codec/filters.h \
	engine/codec/fletcher32.c \
	engine/codec/registration.c engine/codec/registration.h \
	engine/codec/shuffle.c \
	engine/codec/transpose.h
if HAVE_BITSHUFFLE
codec_sources += engine/codec/bitshuffle.c
endif
if HAVE_BLOSC
codec_sources += engine/codec/blosc.c
endif
if HAVE_LZ4
codec_sources += engine/codec/lz4.c
endif
if HAVE_LZF
codec_sources += engine/codec/lzf.c
endif
if HAVE_ZSTD
codec_sources += engine/codec/zstd.c
endif

read_sources = \
	engine/read/catalog.c engine/read/catalog.h \
	engine/read/catalog_file.c engine/read/catalog_file.h \
	engine/read/chunk_shelf.c engine/read/chunk_shelf.h \
	engine/read/classic_catalog.c engine/read/classic_catalog.h \
	engine/read/classic_format.c \
	engine/read/classic_header.c engine/read/classic_header.h \
	engine/read/conversion.c engine/read/conversion.h \
	engine/read/dataset_reader.c engine/read/dataset_reader.h \
	engine/read/description.c engine/read/description.h \
	engine/read/directory.c engine/read/directory.h \
	engine/read/external_data.c engine/read/external_data.h \
	engine/read/flat_array.c engine/read/flat_array.h \
	engine/read/hdf5_catalog.c engine/read/hdf5_catalog.h \
	engine/read/hdf5_file.c engine/read/hdf5_file.h \
	engine/read/hdf5_format.c \
	engine/read/hdf5_object.c engine/read/hdf5_object.h \
	engine/read/header_cache.c engine/read/header_cache.h \
	engine/read/input_file.c engine/read/input_file.h \
	engine/read/input_format.h \
	engine/read/inspect.c engine/read/inspect.h \
	engine/read/netcdf4_model.c engine/read/netcdf4_model.h \
	engine/read/object_info.c engine/read/object_info.h \
	engine/read/read_queue.c engine/read/read_queue.h \
	engine/read/reference_read.c engine/read/reference_read.h \
	engine/read/rule_match.c engine/read/rule_match.h \
	engine/read/scaling.c engine/read/scaling.h \
	engine/read/scratch.c engine/read/scratch.h \
	engine/read/series.c engine/read/series.h \
	engine/read/size_limits.h \
	engine/read/traverse.c engine/read/traverse.h

verify_sources = \
	engine/verify/annex.c engine/verify/annex.h \
	engine/verify/annex_verify.c engine/verify/annex_verify.h \
	engine/verify/distinct_count.c engine/verify/distinct_count.h \
	engine/verify/fingerprint.c engine/verify/fingerprint.h \
	engine/verify/manifest.c engine/verify/manifest.h \
	engine/verify/manifest_bcast.c \
	engine/verify/manifest_json.c engine/verify/manifest_json.h \
	engine/verify/moments.c engine/verify/moments.h \
	engine/verify/part_set.c engine/verify/part_set.h \
	engine/verify/seq_order.c engine/verify/seq_order.h \
	engine/verify/statistics.c engine/verify/statistics.h \
	engine/verify/stats_collect.c engine/verify/stats_collect.h \
	engine/verify/structure.c engine/verify/structure.h \
	engine/verify/verify.c engine/verify/verify.h

scan_sources = \
	engine/scan/damaged.c engine/scan/damaged.h \
	engine/scan/file_search.c engine/scan/file_search.h \
	engine/scan/find.c engine/scan/find.h \
	engine/scan/finished_sets.c engine/scan/finished_sets.h \
	engine/scan/input_order.c engine/scan/input_order.h \
	engine/scan/job_outputs.c engine/scan/job_outputs.h \
	engine/scan/netcdf.c engine/scan/netcdf.h \
	engine/scan/repeats.c engine/scan/repeats.h \
	engine/scan/revision.c engine/scan/revision.h \
	engine/scan/scan.c engine/scan/scan.h \
	engine/scan/set_checks.c engine/scan/set_checks.h \
	engine/scan/shared_catalog.c engine/scan/shared_catalog.h

conventions_sources = \
	engine/conventions/along.c \
	engine/conventions/categories.c \
	engine/conventions/conventions.c engine/conventions/conventions.h \
	engine/conventions/coordinate_pieces.c engine/conventions/coordinate_pieces.h \
	engine/conventions/epochs.c \
	engine/conventions/named_datasets.c \
	engine/conventions/numbers.c engine/conventions/numbers.h \
	engine/conventions/scalar_axis.c engine/conventions/scalar_axis.h \
	engine/conventions/scaled_variable.c engine/conventions/scaled_variable.h \
	engine/conventions/steps.h \
	engine/conventions/time_units.c engine/conventions/time_units.h \
	engine/conventions/unpack.c

plan_sources = \
	engine/plan/default_rules.c engine/plan/default_rules.h \
	engine/plan/field_ops.c engine/plan/field_ops.h \
	engine/plan/field_rules.c engine/plan/field_rules.h \
	engine/plan/file_count.c engine/plan/file_count.h \
	engine/plan/fill_rule.c engine/plan/fill_rule.h \
	engine/plan/include_exclude.c engine/plan/include_exclude.h \
	engine/plan/loss_check.c engine/plan/loss_check.h \
	engine/plan/plan.c engine/plan/plan.h \
	engine/plan/plan_build.c engine/plan/plan_build.h \
	engine/plan/rule_operands.c engine/plan/rule_operands.h \
	engine/plan/stack_dimension.c engine/plan/stack_dimension.h \
	engine/plan/unify.c engine/plan/unify.h \
	engine/plan/value_ranges.c engine/plan/value_ranges.h

layout_sources = \
	engine/layout/block.c engine/layout/block.h \
	engine/layout/block_build.c engine/layout/block_build.h \
	engine/layout/chunking.c engine/layout/chunking.h \
	engine/layout/compression.c engine/layout/compression.h \
	engine/layout/computed_value.c engine/layout/computed_value.h \
	engine/layout/dim_scale_check.c engine/layout/dim_scale_check.h \
	engine/layout/idle_tile_settings.c engine/layout/idle_tile_settings.h \
	engine/layout/layout.c engine/layout/layout.h \
	engine/layout/mismatch.c engine/layout/mismatch.h \
	engine/layout/netcdf_classic_model.c engine/layout/netcdf_classic_model.h \
	engine/layout/netcdf_ids.c engine/layout/netcdf_ids.h \
	engine/layout/object_layout.c engine/layout/object_layout.h \
	engine/layout/placement.c engine/layout/placement.h \
	engine/layout/row_count_check.c engine/layout/row_count_check.h \
	engine/layout/row_pairs.c engine/layout/row_pairs.h \
	engine/layout/schedule.c engine/layout/schedule.h \
	engine/layout/sparse.c engine/layout/sparse.h \
	engine/layout/task.c engine/layout/task.h \
	engine/layout/tile_grid.c engine/layout/tile_grid.h \
	engine/layout/tile_index.c engine/layout/tile_index.h \
	engine/layout/tile_numbers.c engine/layout/tile_numbers.h \
	engine/layout/tile_origin.c engine/layout/tile_origin.h \
	engine/layout/time_spans.c engine/layout/time_spans.h \
	engine/layout/value_gather.c \
	engine/layout/value_inputs.c engine/layout/value_inputs.h \
	engine/layout/value_merge.c engine/layout/value_merge.h

move_sources = \
	engine/move/allotment.c engine/move/allotment.h \
	engine/move/annex_writer.c engine/move/annex_writer.h \
	engine/move/chunk_writer.c engine/move/chunk_writer.h \
	engine/move/contiguous_writer.c engine/move/contiguous_writer.h \
	engine/move/copied_chunks.c engine/move/copied_chunks.h \
	engine/move/create_objects.c engine/move/create_objects.h \
	engine/move/dataset_checksum.c engine/move/dataset_checksum.h \
	engine/move/dimension_scales.c engine/move/dimension_scales.h \
	engine/move/heap_route.c engine/move/heap_route.h \
	engine/move/index_writer.c engine/move/index_writer.h \
	engine/move/move.c engine/move/move.h \
	engine/move/object_builder.c engine/move/object_builder.h \
	engine/move/output_file.c engine/move/output_file.h \
	engine/move/piece_read.c engine/move/piece_read.h \
	engine/move/plain_objects.c engine/move/plain_objects.h \
	engine/move/prototypes.c engine/move/prototypes.h \
	engine/move/reference_write.c engine/move/reference_write.h \
	engine/move/round.c engine/move/round.h \
	engine/move/serial_writer.c engine/move/serial_writer.h \
	engine/move/stripes.c engine/move/stripes.h \
	engine/move/task_writer.c engine/move/task_writer.h \
	engine/move/write_behind.c engine/move/write_behind.h

keys_sources = \
	engine/keys/event_table.c engine/keys/event_table.h \
	engine/keys/global_index.c engine/keys/global_index.h \
	engine/keys/join_device.c engine/keys/join_device.h \
	engine/keys/join_kind.h \
	engine/keys/key_datasets.c engine/keys/key_datasets.h \
	engine/keys/key_from.c engine/keys/key_from.h \
	engine/keys/key_join.c \
	engine/keys/key_plan.c \
	engine/keys/key_reader.c engine/keys/key_reader.h \
	engine/keys/keys.c engine/keys/keys.h \
	engine/keys/seq_counts.c engine/keys/seq_counts.h \
	engine/keys/seq_join.c engine/keys/seq_join.h \
	engine/keys/time_key.c engine/keys/time_key.h \
	engine/keys/window_join.c

boxes_sources = \
	engine/boxes/box_datasets.c engine/boxes/box_datasets.h \
	engine/boxes/box_tasks.c engine/boxes/box_tasks.h \
	engine/boxes/boxes.c engine/boxes/boxes.h \
	engine/boxes/corners.c engine/boxes/corners.h \
	engine/boxes/pair_search.c engine/boxes/pair_search.h \
	engine/boxes/pair_sort.c engine/boxes/pair_sort.h \
	engine/boxes/pair_store.c engine/boxes/pair_store.h \
	engine/boxes/space.c engine/boxes/space.h

rows_sources = \
	engine/rows/buckets.c engine/rows/buckets.h \
	engine/rows/column_scan.c engine/rows/column_scan.h \
	engine/rows/count_pass.c engine/rows/count_pass.h \
	engine/rows/earlier_offsets.c engine/rows/earlier_offsets.h \
	engine/rows/event_offsets.c engine/rows/event_offsets.h \
	engine/rows/packer.c engine/rows/packer.h \
	engine/rows/permutation.c engine/rows/permutation.h \
	engine/rows/predicate.c engine/rows/predicate.h \
	engine/rows/redistribute.c engine/rows/redistribute.h \
	engine/rows/row_batch.c engine/rows/row_batch.h \
	engine/rows/row_checks.c engine/rows/row_checks.h \
	engine/rows/row_map.c engine/rows/row_map.h \
	engine/rows/row_sums.c engine/rows/row_sums.h \
	engine/rows/rows.c engine/rows/rows.h \
	engine/rows/runs.c engine/rows/runs.h \
	engine/rows/segments.c engine/rows/segments.h \
	engine/rows/slice_order.c engine/rows/slice_order.h \
	engine/rows/slice_reader.c engine/rows/slice_reader.h \
	engine/rows/slices.c engine/rows/slices.h \
	engine/rows/spill.c engine/rows/spill.h \
	engine/rows/tables.c engine/rows/tables.h \
	engine/rows/unique.c engine/rows/unique.h

doubts_sources = \
	engine/doubts/absent_columns.c \
	engine/doubts/doubts.c engine/doubts/doubts.h \
	engine/doubts/equal_arrays.c \
	engine/doubts/index_pointers.c \
	engine/doubts/inquiry.c engine/doubts/inquiry.h \
	engine/doubts/referenced_objects.c \
	engine/doubts/row_counts.c \
	engine/doubts/times.c

origins_sources = \
	engine/origins/origin_map.c engine/origins/origin_map.h \
	engine/origins/origins_build.c engine/origins/origins_build.h \
	engine/origins/origins_read.c engine/origins/origins_read.h

undo_sources = \
	engine/undo/bands.c engine/undo/bands.h \
	engine/undo/earlier_recipes.c engine/undo/earlier_recipes.h \
	engine/undo/item.c engine/undo/item.h \
	engine/undo/keeper.c engine/undo/keeper.h \
	engine/undo/original.c engine/undo/original.h \
	engine/undo/recipe.c engine/undo/recipe.h engine/undo/recipe_read.c \
	engine/undo/refusals.c engine/undo/refusals.h \
	engine/undo/taking.c engine/undo/taking.h \
	engine/undo/undo.c engine/undo/undo.h \
	engine/undo/undo_file.c engine/undo/undo_file.h

split_sources = \
	engine/split/array_copy.c engine/split/array_copy.h \
	engine/split/classic_writer.c \
	engine/split/file_check.c engine/split/file_check.h \
	engine/split/file_writer.c engine/split/file_writer.h \
	engine/split/hdf5_writer.c \
	engine/split/names.c engine/split/names.h \
	engine/split/plain_writer.c engine/split/plain_writer.h \
	engine/split/rebuild.c engine/split/rebuild.h \
	engine/split/split.c engine/split/split.h \
	engine/split/staging.c engine/split/staging.h

publish_sources = \
	engine/publish/journal.c engine/publish/journal.h \
	engine/publish/locked_file.c engine/publish/locked_file.h \
	engine/publish/manifest_build.c engine/publish/manifest_build.h \
	engine/publish/output_lock.c engine/publish/output_lock.h \
	engine/publish/removal.c engine/publish/removal.h \
	engine/publish/split_statistics.c engine/publish/split_statistics.h \
	engine/publish/publish.c engine/publish/publish.h \
	engine/publish/replace_check.c engine/publish/replace_check.h

checkpoint_sources = \
	engine/checkpoint/choice.c engine/checkpoint/choice.h \
	engine/checkpoint/restore.c engine/checkpoint/restore.h \
	engine/checkpoint/store.c engine/checkpoint/store.h \
	engine/checkpoint/wholeness.c engine/checkpoint/wholeness.h

command_sources = \
	engine/append.c engine/append.h \
	engine/checkpoint_save.c engine/checkpoint_save.h \
	engine/cmd_doctor.c \
	engine/cmd_info.c \
	engine/cmd_keys.c \
	engine/cmd_merge.c \
	engine/cmd_restore.c \
	engine/cmd_split.c \
	engine/cmd_verify.c engine/cmd_verify.h \
	engine/cmd_which.c \
	engine/command.h \
	engine/earlier_output.c engine/earlier_output.h \
	engine/info_tables.c engine/info_tables.h \
	engine/live.c engine/live.h \
	engine/merge.c engine/merge.h \
	engine/resume.c engine/resume.h \
	engine/storage_probe.c engine/storage_probe.h \
	engine/side_by_side.c engine/side_by_side.h \
	engine/summary.c engine/summary.h \
	engine/table.c engine/table.h

ENGINE_CPPFLAGS = $(AM_CPPFLAGS) $(HDF5_CFLAGS) $(MPI_CFLAGS) $(DEFLATE_CFLAGS) $(ISAL_CFLAGS) \
	$(CODEC_CFLAGS) $(JANSSON_CFLAGS)

noinst_LTLIBRARIES += libbase.la libengine.la
libbase_la_SOURCES = $(util_sources) $(options_sources)
libbase_la_LIBADD = $(XXHASH_LIBS) -lm

libengine_la_SOURCES = $(comm_sources) $(hdf5_sources) $(format_sources) $(codec_sources) $(read_sources) \
	$(verify_sources) $(scan_sources) $(plan_sources) $(layout_sources) $(move_sources) \
	$(conventions_sources) $(keys_sources) $(rows_sources) $(boxes_sources) $(doubts_sources) \
	$(origins_sources) $(undo_sources) $(split_sources) $(publish_sources) \
	$(checkpoint_sources) $(command_sources)
libengine_la_CPPFLAGS = $(ENGINE_CPPFLAGS)
libengine_la_LIBADD = libbase.la libjoin.la $(HDF5_LIBS) $(MPI_LIBS) $(DEFLATE_LIBS) $(ISAL_LIBS) \
	$(CODEC_LIBS) $(JANSSON_LIBS) -ldl -lm

bin_PROGRAMS = h5concat
h5concat_SOURCES = engine/main.c
h5concat_CPPFLAGS = $(ENGINE_CPPFLAGS)
# libtool does not pass a library's run-time paths on to its users.
h5concat_LDADD = libjob.la libengine.la $(HDF5_LIBS) $(MPI_LIBS) $(ISAL_LIBS)
