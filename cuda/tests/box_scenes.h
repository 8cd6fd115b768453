/* Boxes and points for the test and the benchmark. The points gather in and around the boxes. */
#ifndef H5CONCAT_CUDA_TESTS_BOX_SCENES_H
#define H5CONCAT_CUDA_TESTS_BOX_SCENES_H

#include "../join.h"
#include "random.h"

struct scene {
    const char *name;
    uint64_t axes, real_axes;
    double side;           /* of the space */
    double least, ratio;   /* a box's length, and the longest over that */
    double rarity;         /* the higher, the fewer are long */
    bool has_cubes;        /* or else each axis has a length of its own */
    uint64_t endless_each; /* one in so many has no end on its first axis; 0 for none */
    uint64_t run;          /* how many points in a row are near one box */
};

static inline double random_fraction(void)
{
    return (double)(random_word() >> 11) * 0x1p-53;
}

/* Integers lie where doubles could not tell them apart. */
static inline uint64_t scene_word(const struct scene *scene, uint64_t axis, double number)
{
    return scene->real_axes >> axis & 1 ? join_word_of_real(number)
                                        : (UINT64_C(3) << 62) + (uint64_t)(int64_t)number;
}

/* Each box is drawn from its own seed, so that the points can draw it again. */
static inline void scene_draw(const struct scene *scene, uint64_t box, double *low, double *length)
{
    uint64_t state = random_state;
    random_state = box * box * UINT64_C(0x9e3779b97f4a7c15) + box;
    for (uint64_t axis = 0; axis < scene->axes; axis++) {
        low[axis] = (random_fraction() - 0.5) * scene->side;
        length[axis] =
            axis && scene->has_cubes
                ? length[0]
                : scene->least * pow(scene->ratio, pow(random_fraction(), scene->rarity));
    }
    random_state = state;
}

static inline void scene_make_boxes(const struct scene *scene, struct join_box *boxes,
                                    uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        double low[JOIN_MAX_AXES], length[JOIN_MAX_AXES];
        scene_draw(scene, i, low, length);
        boxes[i] = (struct join_box){.row = (uint32_t)i};
        for (uint64_t axis = 0; axis < scene->axes; axis++) {
            boxes[i].first[axis] = scene_word(scene, axis, low[axis]);
            boxes[i].last[axis] = scene_word(scene, axis, low[axis] + length[axis]);
        }
        if (scene->endless_each && i % scene->endless_each == 0) {
            boxes[i].first[0] = scene->real_axes & 1 ? join_word_of_real(-INFINITY) : 0;
            boxes[i].last[0] = scene->real_axes & 1 ? join_word_of_real(INFINITY) : UINT64_MAX;
        }
    }
}

static inline void scene_make_points(const struct scene *scene, uint64_t box_count,
                                     uint64_t *points, uint64_t count)
{
    double low[JOIN_MAX_AXES] = {0}, length[JOIN_MAX_AXES] = {0};
    for (uint64_t i = 0; i < count; i++) {
        if (i % scene->run == 0)
            scene_draw(scene, random_word() % (box_count + box_count / 3 + 1), low, length);
        for (uint64_t axis = 0; axis < scene->axes; axis++) {
            double along = random_word() % 8 ? 1.2 * random_fraction() - 0.1 : (double)(i % 2);
            *points++ = scene_word(scene, axis, low[axis] + along * length[axis]);
        }
    }
}

#endif
