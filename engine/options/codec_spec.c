#include "options/codec_spec.h"

#include <string.h>
#include <strings.h>

#include "util/text.h"

static const struct {
    const char *name;
    int max_level;       /* 0 if it has no levels */
    const char *missing; /* the packages that this build was made without */
} codecs[] = {
    [CODEC_NONE] = {.name = "none"},
    [CODEC_KEEP] = {.name = "keep"},
    [CODEC_DEFLATE] = {.name = "deflate", .max_level = 9},
    [CODEC_ZSTD] = {.name = "zstd",
#ifndef HAVE_ZSTD
                    .missing = "libzstd-dev",
#endif
                    .max_level = 22},
    [CODEC_LZF] = {.name = "lzf",
#ifndef HAVE_LZF
                   .missing = "liblzf-dev",
#endif
                   .max_level = 0},
    [CODEC_LZ4] = {.name = "lz4",
#ifndef HAVE_LZ4
                   .missing = "liblz4-dev",
#endif
                   .max_level = 0},
    [CODEC_BLOSC] = {.name = "blosc",
#ifndef HAVE_BLOSC
                     .missing = "libblosc-dev",
#endif
                     .max_level = 9},
    [CODEC_BITSHUFFLE] = {.name = "bitshuffle",
#ifndef HAVE_BITSHUFFLE
                          .missing = "liblz4-dev and libzstd-dev",
#endif
                          .max_level = 22},
};

bool codec_spec_parse(const char *text, struct codec_spec *spec, struct error *error)
{
    const char *colon = strchrnul(text, ':');
    AUTO_FREE char *name = xstrndup(text, (size_t)(colon - text));
    *spec = (struct codec_spec){.has_level = *colon != '\0'};
    for (size_t i = CODEC_NONE; i < COUNT_OF(codecs); i++)
        spec->name = strcasecmp(name, codecs[i].name) ? spec->name : (enum codec_name)i;
    if (spec->name == CODEC_DEFAULT)
        return fail(error,
                    "--codec takes deflate, zstd, lzf, lz4, blosc, bitshuffle, none or keep, not "
                    "'%s'",
                    name);
    int max_level = codecs[spec->name].max_level;
    if (codecs[spec->name].missing)
        return fail(error,
                    "this h5concat was built without %s; choose another codec, or build it again "
                    "with %s",
                    name, codecs[spec->name].missing);
    if (spec->has_level && !max_level)
        return fail(error, "--codec %s has no levels; leave out '%s'", name, colon);
    if (spec->has_level && !text_to_integer(colon + 1, 1, max_level, &spec->level))
        return fail(error, "--codec %s takes a level from 1 to %d, not '%s'", name, max_level,
                    colon + 1);
    return true;
}

struct codec_spec codec_spec_of_deflate(int64_t level)
{
    return (struct codec_spec){.name = level ? CODEC_DEFLATE : CODEC_NONE,
                               .has_level = true,
                               .level = level,
                               .is_plain = true};
}

const char *codec_spec_option(const struct codec_spec *spec)
{
    if (spec->name == CODEC_DEFAULT || spec->name == CODEC_NONE)
        return NULL;
    return spec->is_plain ? "-z" : "--codec";
}
