#include "boxes/boxes.h"

#include <inttypes.h>

#include "util/arith.h"
#include "util/text.h"

void boxes_free(struct box_job *boxes)
{
    box_tasks_free(&boxes->tasks);
    join_device_close(&boxes->device);
    for (size_t i = 0; i < boxes->set_count; i++)
        point_set_close(&boxes->sets[i]);
    free(boxes->sets);
    free(boxes->scratch);
    corners_free(&boxes->corners);
}

bool boxes_open(struct box_job *boxes, const struct options *options, struct error *error)
{
    const struct box_spec *spec = &options->rows.boxes;
    boxes->options = options;
    return !spec->file ||
           corners_read_file(&boxes->corners, spec, resources_of(options).threads, error);
}

static bool check_corners(const struct box_job *boxes, const struct layout *layout,
                          const long double *low, const long double *high, struct error *error)
{
    const struct box_spec *spec = &boxes->options->rows.boxes;
    const char *const *paths = spec->corners.at;
    const struct object_layout *lows = layout_find(layout, paths[LOW]),
                               *highs = layout_find(layout, paths[HIGH]);
    const char *source = spec->file ? spec->file : layout->set->output;
    if (lows->rule_kind != highs->rule_kind ||
        (object_is_column(lows) &&
         entry_rows_fingerprint(lows->entry) != entry_rows_fingerprint(highs->entry)))
        return fail(error,
                    "%s: %s and %s differ in their rule, or in their rows in some input; give each "
                    "box both its corners",
                    source, paths[LOW], paths[HIGH]);
    uint64_t axes = boxes->corners.axes;
    for (uint64_t i = 0, nans = 0; i < boxes->corners.count * axes; i++) {
        if ((isnan(low[i]) || isnan(high[i])) && !nans++)
            notices_add(layout->notices, paths[LOW],
                        "boxes with a NaN hold no point, first box %" PRIu64 " of %s", i / axes,
                        paths[LOW]);
        if (high[i] < low[i])
            return fail(error,
                        "%s: box %" PRIu64 " ends before it starts: on axis %" PRIu64
                        ", %s is %s and %s is %s; name the low corner first in --boxes, and under "
                        "--period add the period to the end of a box that wraps",
                        source, i / axes, i % axes, paths[LOW], label_number(low[i]).text,
                        paths[HIGH], label_number(high[i]).text);
    }
    return true;
}

bool boxes_build(struct box_job *boxes, struct row_job *rows, struct error *error)
{
    const struct box_spec *spec = &boxes->options->rows.boxes;
    if (!spec->points.count)
        return true;
    if (!spec->file && !corners_read_inputs(&boxes->corners, &rows->inputs, error))
        return false;
    AUTO_FREE long double *low = corners_numbers(&boxes->corners, LOW);
    AUTO_FREE long double *high = corners_numbers(&boxes->corners, HIGH);
    if (!check_corners(boxes, rows->row_map.layout, low, high, error))
        return false;

    /* No measurement says yet from which size on a GPU gains, so auto takes none. */
    join_device_open(&boxes->device, (enum device)boxes->options->keys.device, 0, comm_seat(),
                     rows->inputs.threads);
    boxes->sets = xcalloc(spec->points.count, sizeof *boxes->sets);
    vec_each (paths, &spec->points) {
        struct point_set *set = &boxes->sets[boxes->set_count++];
        *set = (struct point_set){.device = &boxes->device, .row_inputs = &rows->inputs};
        if (!point_set_open(set, paths, &boxes->corners, low, high, error))
            return false;
    }
    return true;
}

bool boxes_search(struct box_job *boxes, struct row_job *rows, struct error *error)
{
    const struct box_spec *spec = &boxes->options->rows.boxes;
    const struct layout *layout = rows->row_map.layout;
    if (boxes->set_count && !boxes->options->dry_run)
        boxes->scratch = xstrdup(layout->scratch);
    for (size_t i = 0; i < boxes->set_count; i++) {
        struct point_set *set = &boxes->sets[i];
        if (!point_set_search(set, boxes->corners.count, &rows->event_offsets, boxes->scratch,
                              error))
            return false;
        set->start->dims[0] = boxes->corners.count + 1;
        for (uint32_t part = 0; part < set->pairs.part_count; part++)
            set->rows->dims[0] = max_u64(set->rows->dims[0], set->pairs.parts[part].count);
    }
    for (int corner = LOW; spec->file && corner <= HIGH; corner++)
        layout_find(layout, spec->corners.at[corner])->dims[0] = boxes->corners.count;
    return true;
}

struct task_source boxes_begin_part(struct box_job *boxes, const struct row_job *rows,
                                    uint32_t part)
{
    for (size_t i = 0; i < boxes->set_count; i++) {
        const struct pair_store *pairs = &boxes->sets[i].pairs;
        boxes->sets[i].rows->dims[0] = pairs->parts[part < pairs->part_count ? part : 0].count;
    }
    box_tasks_free(&boxes->tasks);
    boxes->tasks =
        (struct box_tasks){.row_map = &rows->row_map,
                           .copied = boxes->options->rows.boxes.file ? &boxes->corners : NULL,
                           .box_count = boxes->corners.count,
                           .sets = boxes->sets,
                           .set_count = boxes->set_count};
    return boxes->scratch ? box_tasks_source(&boxes->tasks) : (struct task_source){0};
}
