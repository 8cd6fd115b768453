#include "spank/common/request.h"

#include <string.h>
#include <unistd.h>

#include "options/checkpoint_spec.h"
#include "options/file_pattern.h"
#include "options/options.h"
#include "options/output_names.h"
#include "options/rules_file.h"
#include "util/text.h"

#define FIELD_LETTERS "jxuAa"

static void append_plain(struct buffer *result, const char *value)
{
    AUTO_FREE char *plain = pattern_escape(value);
    buffer_append_text(result, plain);
}

/* Each expand_ starts at the $ or %, and returns how many characters it used, or 0. */
static size_t expand_variable(struct buffer *result, const char *at,
                              const struct substitutions *with, struct error *error)
{
    bool is_braced = at[1] == '{';
    size_t length = strspn(at + 1 + is_braced, NAME_CHARACTERS);
    AUTO_FREE char *name = xstrndup(at + 1 + is_braced, length);
    if (!length || (is_braced && at[2 + length] != '}'))
        return fail(error, "write $NAME or ${NAME}, or \\$ for the character itself");
    const char *value = with->variable(with->context, name);
    if (!value || !*value)
        return fail(error,
                    "$%s was not set when the job started; a script's own export comes too late",
                    name);
    append_plain(result, value);
    return 1 + length + (is_braced ? 2 : 0);
}

static size_t expand_field(struct buffer *result, const char *at, const struct substitutions *with,
                           struct error *error)
{
    size_t digits = strspn(at + 1, DIGITS);
    char letter = at[1 + digits];
    if (letter == '%' && !digits) {
        buffer_append_text(result, "%");
        return 2;
    }
    if (!letter || !strchr(FIELD_LETTERS, letter) || digits > 2)
        return fail(error, "a %% must be followed by one of j, x, u, A, a and %%");
    const char *value = with->field(with->context, letter);
    if (!value)
        return fail(error, "%%%c is unknown, since Slurm's controller did not answer", letter);
    size_t width = value[strspn(value, DIGITS)] ? 0 : strtoul(at + 1, NULL, 10);
    for (size_t length = strlen(value); digits && length < width; length++)
        buffer_append_text(result, "0");
    append_plain(result, value);
    return digits + 2;
}

char *request_expand(const char *text, const struct substitutions *with, struct error *error)
{
    AUTO_BUFFER struct buffer result = {0};
    for (const char *at = text; *at;) {
        size_t length = at[0] == '\\' && at[1] ? 2 : 1;
        if (*at == '$')
            length = expand_variable(&result, at, with, error);
        else if (*at == '%' && with->field)
            length = expand_field(&result, at, with, error);
        else if (text_starts_with(at, "\\$"))
            buffer_append_text(&result, "$");
        else
            buffer_append(&result, at, length);
        if (!length) {
            error_set(error, "%s: %s", text, error->text);
            return NULL;
        }
        at += length;
    }
    return buffer_take_text(&result);
}

static bool check_suits_a_job(const struct options *options, struct error *error)
{
    if (options->command != COMMAND_MERGE || options->inputs.count || options->lists.count)
        return fail(error,
                    "inputs do not belong among the options; name them with --h5-concat=PATTERN");
    if (options->output)
        return fail(error, "-o does not belong among the options; use --h5-concat-output");
    if (options->dry_run || options->help || options->version)
        return fail(error, "--dry-run, --help and --version merge nothing; try them by hand");
    if (options->has_job_options)
        return fail(error, "the --job- options are the plugin's own; leave them out");
    return true;
}

static bool read_options(const char *text, struct division *division, struct error *error)
{
    AUTO_STRINGS strings words = {0};
    struct options options = {0};
    if (!text_split_words(text, &words, error))
        return false;
    bool ok = options_parse(&options, words.count, words.at, error);
    if (ok)
        ok = check_suits_a_job(&options, error);
    *division = options.rows.division;
    options.rows.division = (struct division){0};
    options_free(&options);
    return ok;
}

bool request_check_rules(const char *text, strings *missing, struct error *error)
{
    AUTO_STRINGS strings words = {0};
    if (!text_split_words(text, &words, error))
        return false;
    AUTO(options_free) struct options options;
    if (!options_parse(&options, words.count, words.at, error))
        return false;
    AUTO(rule_set_free) struct rule_set rules = {0};
    vec_each (name, &options.rule_files) {
        bool is_file = strpbrk(*name, "/.") != NULL; /* it may be one that the job writes */
        if (is_file && access(*name, F_OK) != 0)
            vec_append(missing, xstrdup(*name));
        if (!is_file && !rules_read_named(&rules, *name, error))
            return false;
    }
    return true;
}

bool request_check_options(const char *text, struct error *error)
{
    AUTO(division_free) struct division division = {0};
    AUTO_STRINGS strings missing = {0};
    if (!read_options(text, &division, error))
        return false;
    return request_check_rules(text, &missing, error);
}

static const char *any_variable(const void *context, const char *name)
{
    (void)context;
    return name;
}

static const char *any_field(const void *context, char letter)
{
    (void)context, (void)letter;
    return "0";
}

int64_t request_live_keep(const struct request *request)
{
    int64_t keep = 0;
    if (!request->live || !text_to_integer(request->live, 0, INT32_MAX, &keep))
        return 0;
    return keep ? keep : 1;
}

static const char *note_field(const void *context, char letter)
{
    buffer_append(*(struct buffer *const *)context, &letter, 1);
    return "0";
}

bool request_names_whole_array(const struct request *request)
{
    struct buffer letters = {0};
    struct error unused;
    struct substitutions with = {
        .variable = any_variable, .field = note_field, .context = &(struct buffer *){&letters}};
    free(request_expand(request->output ? request->output : "", &with, &unused));
    AUTO_FREE char *used = buffer_take_text(&letters);
    return strchr(used, 'A') && !strpbrk(used, "aj");
}

bool request_is_undescribed(const struct request *request)
{
    static const char say_nothing_of_the_data[] =
        "buffer, chunk-rows, codec, compress-from, contiguous, deflate, device, expect, force, "
        "no-verify, quiet, stats, strict, stripe-count, stripe-size, threads, verify";
    AUTO_STRINGS strings words = {0};
    struct error unused;
    text_split_words(request->options ? request->options : "", &words, &unused);
    AUTO(options_free) struct options options;
    options_parse(&options, words.count, words.at, &unused);
    bool is_described = request->pattern != NULL;
    vec_each (name, &options.given)
        is_described |= text_index_in(say_nothing_of_the_data, ',', *name) < 0;
    return !is_described;
}

static bool check_checkpoint(const struct request *request, struct error *error)
{
    const char *option = request->is_of_run ? "--checkpoint" : "--h5-concat-checkpoint";
    int64_t keep;
    if (request->checkpoint_keep && !request->checkpoint)
        return fail(error, "%s-keep needs %s", option, option);
    if (request->checkpoint_keep && !text_to_integer(request->checkpoint_keep, 1, INT32_MAX, &keep))
        return fail(error, "%s-keep takes a number from 1 on, not '%s'", option,
                    request->checkpoint_keep);
    if (!request->checkpoint)
        return true;
    if (request_names_whole_array(request))
        return fail(error, "%s does not go with one output for a whole array; put %%a in its name",
                    option);
    if (strstr(request->checkpoint, "H5CONCAT_DIR") || strstr(request->checkpoint, "{dir}"))
        return fail(error,
                    "%s starts with the folder that outlasts the job; name that, and leave "
                    "the buffer out",
                    option);
    struct substitutions with = {.variable = any_variable, .field = any_field};
    AUTO_FREE char *text = request_expand(request->checkpoint, &with, error);
    AUTO(checkpoint_spec_free) struct checkpoint_spec spec = {0};
    return (text && checkpoint_spec_parse(text, &spec, error)) ||
           fail(error, "%s=%s", option, error->text);
}

bool request_check(const struct request *request, struct error *error)
{
    bool is_of_run = request->is_of_run;
    if (!check_checkpoint(request, error))
        return false;
    AUTO(division_free) struct division division = {0};
    if (request->options && !read_options(request->options, &division, error))
        return fail(error, "%s: %s", is_of_run ? "run" : "--h5-concat-options", error->text);
    if (request->live && !request_live_keep(request))
        return fail(error, "--h5-concat-live takes the number of sets to keep, not '%s'",
                    request->live);
    if (request->output && !*request->output)
        return fail(error, "--h5-concat-output needs a path");
    struct substitutions with = {.variable = any_variable, .field = any_field};
    AUTO_FREE char *output =
        request_expand(request->output ? request->output : DEFAULT_JOB_OUTPUT, &with, error);
    if (!output || !output_names_check(&division, request->output, error))
        return fail(error, "%s%s", is_of_run ? "-o " : "--h5-concat-output=", error->text);
    AUTO_FREE char *names = output_names_bind(&division, output);
    with.field = NULL;
    AUTO_FREE char *pattern =
        request_expand(request->pattern ? request->pattern : "{rank}", &with, error);
    return (pattern && pattern_check(pattern, names, error)) ||
           fail(error, "%s: %s", is_of_run ? "run" : "--h5-concat", error->text);
}
