#include "layout/task.h"

void put_piece(struct buffer *buffer, const struct layout *layout, const struct piece *piece)
{
    put_struct(buffer, &piece->head, sizeof piece->head);
    put_box(buffer, &piece->box);
    put_struct(buffer, piece->source, (size_t)piece->box.rank * sizeof *piece->source);
    put_struct(buffer, piece->stats,
               layout->objects[piece->head.object].ops.count * sizeof *piece->stats);
}

void get_piece(struct bytes *rest, const struct layout *layout, struct piece *piece)
{
    piece->head = *(const struct piece_head *)get_struct(rest, sizeof piece->head);
    get_box(rest, &piece->box);
    piece->source = get_struct(rest, (size_t)piece->box.rank * sizeof *piece->source);
    piece->stats =
        get_struct(rest, layout->objects[piece->head.object].ops.count * sizeof *piece->stats);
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

void piece_source(const struct object_layout *object, const struct piece *piece, struct box *source)
{
    int skip = object_added_axes(object, piece->head.input);
    box_set(source, object->rank - skip, piece->source + skip, piece->box.count + skip);
}

bool piece_blame(const struct layout *layout, const struct piece *piece, struct error *error)
{
    return fail(error, "%s: %s: %s", layout_input(layout, piece->head.input),
                layout->objects[piece->head.object].entry->path, error->text);
}
