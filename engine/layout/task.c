#include "layout/task.h"

void put_part(struct buffer *buffer, const struct plan *plan, const struct part *part)
{
    put_struct(buffer, &part->head, sizeof part->head);
    put_box(buffer, &part->box);
    put_struct(buffer, part->source, (size_t)part->box.rank * sizeof *part->source);
    put_struct(buffer, part->facts,
               plan->targets[part->head.target].lanes.count * sizeof *part->facts);
}

void get_part(struct bytes *rest, const struct plan *plan, struct part *part)
{
    part->head = *(const struct part_head *)get_struct(rest, sizeof part->head);
    get_box(rest, &part->box);
    part->source = get_struct(rest, (size_t)part->box.rank * sizeof *part->source);
    part->facts =
        get_struct(rest, plan->targets[part->head.target].lanes.count * sizeof *part->facts);
}

void put_task(struct buffer *buffer, struct task_head head, const struct box *box)
{
    put_struct(buffer, &head, sizeof head);
    put_box(buffer, box);
}

void get_task(struct bytes *rest, struct task *task)
{
    task->head = *(const struct task_head *)get_struct(rest, sizeof task->head);
    get_box(rest, &task->box);
}

void part_source(const struct target *target, const struct part *part, struct box *source)
{
    int skip = target_added_axes(target, part->head.input);
    box_set(source, target->rank - skip, part->source + skip, part->box.count + skip);
}
