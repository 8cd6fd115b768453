#include <errno.h>

#include "undo/recipe.h"
#include "util/varint.h"

static bool read_frame(struct annex_reader *undo, uint64_t position, struct recipe *recipe,
                       struct bytes *frame)
{
    AUTO_BUFFER struct buffer contents = {0};
    recipe_free(recipe);
    uint64_t next = position;
    if (!annex_read_frame(undo, &next, &contents))
        return false;
    *frame = arena_adopt_buffer(&recipe->arena, &contents);
    recipe->position = position;
    return true;
}

static bool decode_or_forget(struct bytes frame, const struct recipe *model, struct recipe *recipe)
{
    if (recipe_decode(frame, model, recipe))
        return true;
    recipe_free(recipe);
    errno = EBADMSG;
    return false;
}

static const struct recipe *read_model(struct annex_reader *undo, uint64_t position,
                                       recipe_list *models)
{
    static const struct recipe none;
    if (!position)
        return &none;
    vec_each (model, models) {
        if (model->position == position)
            return model;
    }
    struct recipe model = {0};
    struct bytes frame;
    if (!read_frame(undo, position, &model, &frame) || !decode_or_forget(frame, &none, &model))
        return NULL;
    vec_append(models, model);
    return vec_last(models);
}

bool recipe_read(struct annex_reader *undo, uint64_t position, recipe_list *models,
                 struct recipe *recipe)
{
    struct bytes frame;
    if (!read_frame(undo, position, recipe, &frame))
        return false;
    const struct recipe *model =
        read_model(undo, take_varint(&(struct decoder){.rest = frame}), models);
    return model && decode_or_forget(frame, model, recipe);
}
