#include "undo/recipe.h"

#include <sys/stat.h>

#include "util/varint.h"

/* What a line has of its own. One with a name of its own has all. */
enum {
    OWN_FORM = 1,
    OWN_DETAILS = 2,
    OWN_NAME = 4,
    OWN_ALL = 7,
};

void recipe_free(struct recipe *recipe)
{
    free(recipe->lines.at);
    free(recipe->kept.at);
    arena_free(&recipe->arena);
    *recipe = (struct recipe){0};
}

void recipe_encoder_free(struct recipe_encoder *encoder)
{
    id_table_free(&encoder->model_names);
    buffer_free(&encoder->steps);
    buffer_free(&encoder->names);
    buffer_free(&encoder->forms);
    buffer_free(&encoder->details);
    buffer_free(&encoder->last_name);
}

static size_t find_in_model(struct recipe_encoder *encoder, struct bytes name)
{
    const struct recipe *model = encoder->model;
    if (encoder->expected < model->lines.count &&
        bytes_equal(model->lines.at[encoder->expected].name, name))
        return encoder->expected;
    for (size_t i = encoder->model_names.keys.count; i < model->lines.count; i++)
        id_table_add(&encoder->model_names, model->lines.at[i].name.data,
                     model->lines.at[i].name.size);
    return id_table_find(&encoder->model_names, name.data, name.size);
}

void recipe_encoder_add(struct recipe_encoder *encoder, const struct recipe_line *line)
{
    size_t index = find_in_model(encoder, line->name);
    unsigned own = OWN_ALL;
    if (index < encoder->model->lines.count) {
        const struct recipe_line *like = &encoder->model->lines.at[index];
        own = (bytes_equal(like->form, line->form) ? 0 : OWN_FORM) |
              (bytes_equal(like->details, line->details) ? 0 : OWN_DETAILS);
    }
    put_varint(&encoder->steps, own);
    if (own & OWN_NAME) {
        put_prefixed(&encoder->names, line->name, &encoder->last_name);
    } else {
        put_delta(&encoder->steps, index, encoder->expected);
        encoder->expected = index + 1;
    }
    if (own & OWN_FORM)
        put_blob(&encoder->forms, line->form);
    if (own & OWN_DETAILS)
        put_blob(&encoder->details, line->details);
}

static void put_column(struct buffer *frame, struct buffer *column)
{
    put_blob(frame, buffer_bytes(column));
    column->size = 0;
}

void recipe_encoder_finish(struct recipe_encoder *encoder, const struct recipe *recipe,
                           struct buffer *frame)
{
    put_varint(frame, encoder->model->position);
    put_varint(frame, encoder->model->hash);
    put_varint(frame, recipe->format);
    put_varint(frame, recipe->superblock_version);
    put_varint(frame, recipe->mode);
    put_varint(frame, recipe->kept.count);
    for (size_t i = 0; i < recipe->kept.count; i++)
        put_delta(frame, recipe->kept.at[i], i ? recipe->kept.at[i - 1] : 0);

    /* Like lies beside like, for deflate. */
    put_column(frame, &encoder->steps);
    put_column(frame, &encoder->names);
    put_column(frame, &encoder->forms);
    put_column(frame, &encoder->details);
    encoder->expected = encoder->last_name.size = 0;
}

static bool take_lines(struct decoder *frame, const struct recipe *model, struct recipe *recipe)
{
    struct decoder steps = {.rest = take_blob(frame)};
    struct decoder names = {.rest = take_blob(frame)};
    struct decoder forms = {.rest = take_blob(frame)};
    struct decoder details = {.rest = take_blob(frame)};
    AUTO_BUFFER struct buffer name = {0};
    for (uint64_t expected = 0; steps.rest.size && !names.is_broken;) {
        uint64_t own = take_at_most(&steps, OWN_ALL);
        struct recipe_line line = {0};
        if (own & OWN_NAME) {
            take_prefixed(&names, &name);
            line.name = bytes_of(arena_copy(&recipe->arena, name.data, name.size), name.size);
        } else {
            expected = take_delta(&steps, expected);
            if (expected >= model->lines.count)
                return false;
            line = model->lines.at[expected++];
        }
        if (own & OWN_FORM)
            line.form = take_blob(&forms);
        if (own & OWN_DETAILS)
            line.details = take_blob(&details);
        vec_append(&recipe->lines, line);
    }
    return decoder_is_done(&steps) && decoder_is_done(&names) && decoder_is_done(&forms) &&
           decoder_is_done(&details);
}

bool recipe_decode(struct bytes frame, const struct recipe *model, struct recipe *recipe)
{
    struct decoder decoder = {.rest = frame};
    recipe->hash = bytes_hash(frame);
    decoder_require(&decoder, take_varint(&decoder) == model->position);
    decoder_require(&decoder, take_varint(&decoder) == model->hash);
    recipe->format = (enum recipe_format)take_at_most(&decoder, RECIPE_NETCDF3);
    recipe->superblock_version = (unsigned)take_at_most(&decoder, UINT8_MAX);
    recipe->mode = (unsigned)take_at_most(&decoder, ACCESSPERMS);
    for (uint64_t left = take_at_most(&decoder, decoder.rest.size), position = 0; left--;) {
        position = take_delta(&decoder, position);
        vec_append(&recipe->kept, position);
    }
    return take_lines(&decoder, model, recipe) && decoder_is_done(&decoder) && recipe->lines.count;
}
