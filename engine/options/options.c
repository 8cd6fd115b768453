#include "options/options.h"

#include <string.h>
#include <xxhash.h>

#include "options/rules_file.h"
#include "util/text.h"
#include "util/value.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that the table reads */
struct option {
    char letter;
    const char *name, *argument;
    enum value_kind kind;
    size_t field;
    const char *help;
    int64_t least, most;
};

#define AT(field) offsetof(struct options, field)
#define OPTIONAL_KEEP "[=KEEP]"
#define MAX_MIB (INT64_C(1) << 30)

// clang-format off
static const struct option table[] = {
    {'o', "output", "FILE", TEXT, AT(output), "the merged file, or a folder/ for it (out.h5)", 0, 0},
    {'i', "input-list", "FILE", LIST, AT(lists), "read the inputs' names, one a line (list.txt)", 0, 0},
    {0, "sort-by", "PATH,...", TEXT, AT(sort_by), "order the inputs by these datasets' first values", 0, 0},
    {0, "expect", "N", NUMBER, AT(expect), "refuse a set that has not N inputs", 1, INT32_MAX},
    {0, "allow-gaps", NULL, FLAG, AT(allow_gaps), "accept missing ranks", 0, 0},
    {0, "allow-ragged", NULL, FLAG, AT(allow_ragged), "accept a column out of step with its table", 0, 0},
    {0, "allow-repeats", NULL, FLAG, AT(allow_repeats), "accept an input whose rows another seems to hold", 0, 0},
    {0, "allow-unclosed", NULL, FLAG, AT(allow_unclosed), "accept an input that its writer never closed", 0, 0},
    {0, "skip-damaged", NULL, FLAG, AT(skip_damaged), "leave out inputs that cannot be read, and list them", 0, 0},
    {'a', "append", NULL, FLAG, AT(append), "add the inputs to an existing output", 0, 0},
    {0, "verify", NULL, FLAG, AT(verify), "read the output back before publishing it", 0, 0},
    {0, "no-verify", NULL, FLAG, AT(no_verify), "do not, even in a Slurm job", 0, 0},
    {0, "remove-inputs", NULL, FLAG, AT(remove_inputs), "delete the inputs after a verified merge", 0, 0},
    {0, "reversible", NULL, FLAG, AT(reversible), "keep what split needs to give the inputs back", 0, 0},
    {0, "no-reversible", NULL, FLAG, AT(no_reversible), "do not, even where that is the default", 0, 0},
    {0, "force", NULL, FLAG, AT(force), "replace an existing output", 0, 0},
    {0, "dry-run", NULL, FLAG, AT(dry_run), "check the inputs, print the plan, write nothing", 0, 0},
    {0, "strict", NULL, FLAG, AT(strict), "refuse where the inputs cast doubt on the result", 0, 0},
    {0, "rule", "PATH=RULE", LIST, AT(rules), "how to merge the objects at PATH", 0, 0},
    {0, "rules", "NAME|FILE", LIST, AT(rule_files), "a preset, a file of rules, or none", 0, 0},
    {0, "along", "NAME", TEXT, AT(along), "join along this dimension or scalar coordinate", 0, 0},
    {0, "unpack", NULL, FLAG, AT(unpack), "apply each input's scale_factor and add_offset", 0, 0},
    {'k', "key", "NAME", TEXT, AT(keys.text), "add NAME.seq: each row's event in /spill/NAME", 0, 0},
    {0, "key-missing", "N", NUMBER, AT(keys.missing), "the .seq of a row that has no event", UNSET + 1, INT64_MAX},
    {0, "key-counts", NULL, FLAG, AT(keys.counts), "add NAME.seq_cnt: each event's number of rows", 0, 0},
    {0, "key-scope", "file|global", CHOICE, AT(keys.scope), "look for a row's event in its file, or in all", 0, 0},
    {0, "key-window", "FROM,TO,T", TEXT, AT(keys.window), "key rows by the event whose [FROM, TO) holds T", 0, 0},
    {0, "key-from", "PATH", LIST, AT(keys.sources), "a key column that the event table lacks", 0, 0},
    {0, "key-skip", "GLOB", LIST, AT(keys.skips), "add no keys to these groups", 0, 0},
    {0, "key-sort", NULL, FLAG, AT(rows.key_sort), "bring each event's rows together", 0, 0},
    {0, "include", "GLOB", LIST, AT(rows.includes), "keep only these datasets", 0, 0},
    {0, "exclude", "GLOB", LIST, AT(rows.excludes), "leave out these datasets", 0, 0},
    {0, "rows", "GROUP=A:B,...", LIST, AT(rows.ranges), "keep these merged rows; after ^, the others", 0, 0},
    {0, "where", "CONDITION", LIST, AT(rows.wheres), "keep the rows where, say, '/hits/e>=2' holds", 0, 0},
    {0, "shuffle", "SEED", NUMBER, AT(rows.shuffle), "permute each group's rows, or the events", 0, INT64_MAX},
    {0, "parts", "N", NUMBER, AT(rows.division.parts), "write N balanced outputs, named by {part}", 1, MAX_PARTS},
    {0, "split", "NAME=SHARE,..", TEXT, AT(rows.splits), "write a share of the rows to each {split}", 0, 0},
    {0, "table", "GROUP,GROUP..", LIST, AT(rows.tables), "keep the rows of these groups together", 0, 0},
    {0, "points", "DATASET,...", LIST, AT(rows.boxes.point_texts), "list the rows of this group that lie in each box", 0, 0},
    {0, "boxes", "LOW,HIGH", TEXT, AT(rows.boxes.corner_text), "the datasets of the boxes' corners", 0, 0},
    {0, "boxes-from", "FILE", TEXT, AT(rows.boxes.file), "take those two from this file", 0, 0},
    {0, "period", "L,...", TEXT, AT(rows.boxes.period_text), "space wraps at these lengths", 0, 0},
    {0, "inside", NULL, FLAG, AT(rows.boxes.keeps_only_inside), "keep only the points that lie in a box", 0, 0},
    {0, "max-pairs", "N", NUMBER, AT(rows.boxes.max_pairs), "refuse more pairs of a point and a box", 1, INT64_MAX},
    {0, "stats", NULL, FLAG, AT(stats), "put ranges, means and counts in the manifest", 0, 0},
    {0, "codec", "NAME[:LEVEL]", TEXT, AT(storage.codec_text), "deflate, zstd, lzf, lz4, blosc, bitshuffle, none, keep", 0, 0},
    {'z', "deflate", "LEVEL", NUMBER, AT(storage.deflate_level), "plain deflate at this level; 0 for none", 0, 9},
    {'m', "compress-from", "MIB", NUMBER, AT(storage.compress_from_mib), "leave smaller datasets uncompressed", 0, MAX_MIB},
    {'c', "contiguous", NULL, FLAG, AT(storage.contiguous), "write contiguous, uncompressed datasets", 0, 0},
    {0, "chunk-rows", "N", NUMBER, AT(storage.chunk_rows), "the length of the output's chunks", 1, INT32_MAX},
    {'b', "buffer", "MIB", NUMBER, AT(buffer_mib), "memory for data, per rank (128)", 0, MAX_MIB},
    {0, "scratch", "DIR", TEXT, AT(rows.scratch), "where rows wait that outgrow that memory", 0, 0},
    {0, "stripe-count", "N", NUMBER, AT(storage.stripe_count), "Lustre targets for the output; -1 for all", -1, 2000},
    {0, "stripe-size", "MIB", NUMBER, AT(storage.stripe_mib), "the output's stripes, which writes align to", 0, 4095},
    {0, "threads", "N", NUMBER, AT(threads), "threads per rank (its share of the cores)", 1, 4096},
    {0, "device", "auto|cpu|gpu", CHOICE, AT(keys.device), "where keys and boxes are joined (auto)", 0, 0},
    {0, "buffer-dir", "DIR", TEXT, AT(run.buffer_dir), "run: where each node's folder goes", 0, 0},
    {0, "reserve", "SECONDS", NUMBER, AT(run.reserve_seconds), "run: stop the command this long before the time limit", 1, INT32_MAX},
    {0, "live", OPTIONAL_KEEP, NUMBER, AT(run.live), "run: merge each set once it is finished", 0, INT32_MAX},
    {0, "checkpoint", "DIR/PATTERN", TEXT, AT(run.checkpoint), "run: keep these in DIR, and bring the newest back", 0, 0},
    {0, "checkpoint-keep", "N", NUMBER, AT(run.checkpoint_keep), "run: delete all but the newest N of those", 1, INT32_MAX},
    {'q', "quiet", NULL, FLAG, AT(quiet), "no progress bar and no closing line", 0, 0},
    {'h', "help", NULL, FLAG, AT(help), "print this and exit", 0, 0},
    {'V', "version", NULL, FLAG, AT(version), "print the version and exit", 0, 0},
    {.name = "job-folder", .argument = "DIR", .kind = TEXT, .field = AT(job_folder)},
    {.name = "job-id", .argument = "N", .kind = NUMBER, .field = AT(job_id), .most = UINT32_MAX},
    {.name = "job-start", .argument = "TIME", .kind = NUMBER, .field = AT(job_start), .most = UINT32_MAX},
    {.name = "job-tasks", .argument = "N", .kind = NUMBER, .field = AT(job_tasks), .most = INT32_MAX},
    {.name = "job-restarts", .argument = "N", .kind = NUMBER, .field = AT(job_restarts), .most = INT32_MAX},
    {.name = "job-live", .argument = "KEEP", .kind = NUMBER, .field = AT(job_live), .most = INT32_MAX},
    {.name = "job-origin", .argument = "DIR", .kind = TEXT, .field = AT(job_origin)},
    {.name = "job-keeps-inputs", .kind = FLAG, .field = AT(job_keeps_inputs)},
    {.name = "job-has-outputs", .kind = FLAG, .field = AT(job_has_outputs)},
    {.name = "job-has-task-folders", .kind = FLAG, .field = AT(job_has_task_folders)},
    {.name = "job-array", .argument = "ARRAY_TASK", .kind = TEXT, .field = AT(job_array)},
    {.name = "job-shares-names", .kind = FLAG, .field = AT(job_shares_names)},
    {.name = "job-checkpoint", .argument = "DIR/PATTERN", .kind = TEXT, .field = AT(job_checkpoint)},
    {.name = "job-checkpoint-files", .argument = "DIR", .kind = TEXT, .field = AT(job_checkpoint_files)},
    {.name = "job-checkpoint-keep", .argument = "N", .kind = NUMBER, .field = AT(job_checkpoint_keep), .most = INT32_MAX},
    {.name = "job-restores-all", .kind = FLAG, .field = AT(job_restores_all)},
    {.name = "job-failed", .kind = FLAG, .field = AT(job_failed)},
    {.name = "job-step-failed", .kind = FLAG, .field = AT(job_step_failed)},
    /* These tune the internals of ph5concat. */
    {.letter = 'd', .kind = IGNORED},
    {.letter = 'r', .kind = IGNORED},
    {.letter = 's', .kind = IGNORED},
    {.letter = 'p', .kind = IGNORED},
    {.letter = 't', .argument = "N", .kind = IGNORED},
};
// clang-format on

static const char *const commands[] = {
    [COMMAND_VERIFY] = "verify",  [COMMAND_KEYS] = "keys",   [COMMAND_INFO] = "info",
    [COMMAND_DOCTOR] = "doctor",  [COMMAND_RUN] = "run",     [COMMAND_STATUS] = "status",
    [COMMAND_FINISH] = "finish",  [COMMAND_WHICH] = "which", [COMMAND_SPLIT] = "split",
    [COMMAND_RESTORE] = "restore"};

struct parser {
    struct options *options;
    char *const *words;
    size_t count, next;
    const char *values[COUNT_OF(table)]; /* the latest of each option */
    struct error *error;
};

static const struct option *find_option(const char *spelling)
{
    for (const struct option *option = table; option < table + COUNT_OF(table); option++) {
        if (text_starts_with(spelling, "--") ? text_equal(option->name, spelling + 2)
                                             : option->letter == spelling[1])
            return option;
    }
    return NULL;
}

static bool is_for_run(const struct option *option)
{
    return option->field >= AT(run) && option->field < AT(run) + sizeof(struct run_options);
}

static bool refuse_outside_run(const struct option *option, const char *spelling,
                               struct error *error)
{
    bool has_twin = option->field == AT(run.live) || text_starts_with(option->name, "checkpoint");
    return fail(error, "%s is an option of h5concat run alone%s%s", spelling,
                has_twin ? "; sbatch has --h5-concat-" : "", has_twin ? option->name : "");
}

static void pass_to_engine(struct options *options, const struct option *option, const char *value)
{
    if (option->name && option->letter != 'o' && !is_for_run(option))
        vec_append(&options->run.for_engine,
                   text_format("--%s%s%s", option->name, value ? "=" : "", value ? value : ""));
}

/* `value` is what followed the option in the same word, or NULL. */
static bool apply(struct parser *parser, const char *spelling, const char *value)
{
    struct error *error = parser->error;
    const struct option *option = find_option(spelling);
    if (!option)
        return fail(error, "unknown option %s; h5concat --help lists the options", spelling);
    if (!option->argument && value)
        return fail(error, "%s takes no value", spelling);
    if (is_for_run(option) && parser->options->command != COMMAND_RUN)
        return refuse_outside_run(option, spelling, error);
    /* The newest set is never finished, so it stays in any case. */
    if (text_equal(option->argument, OPTIONAL_KEEP) && (!value || text_equal(value, "0")))
        value = "1";
    if (option->argument && !value && parser->next < parser->count)
        value = parser->words[parser->next++];
    if (option->argument && (!value || !*value))
        return fail(error, "%s needs a value: %s", spelling, option->argument);

    if (parser->options->command >= COMMAND_RUN)
        pass_to_engine(parser->options, option, value);
    void *field = (char *)parser->options + option->field;
    if (option->help)
        vec_append(&parser->options->given, option->name);
    parser->options->has_job_options |= !option->help && option->name;

    const char **before = &parser->values[option - table];
    if (option->kind != LIST && option->help && *before && !text_equal(*before, value))
        vec_append(&parser->options->overridden, text_format("--%s=%s", option->name, *before));
    *before = value;

    struct value_spec spec = {.kind = option->kind,
                              .choices = option->argument,
                              .least = option->least,
                              .most = option->most};
    return value_parse(spec, spelling, value, field, error);
}

static bool parse_long(struct parser *parser, const char *word)
{
    const char *equals = strchrnul(word, '=');
    AUTO_FREE char *spelling = xstrndup(word, (size_t)(equals - word));
    return apply(parser, spelling, *equals ? equals + 1 : NULL);
}

/* A long option, or a run of letters. */
static bool parse_word(struct parser *parser, const char *word)
{
    if (word[1] == '-')
        return parse_long(parser, word);
    for (const char *letter = word + 1; *letter; letter++) {
        const char spelling[] = {'-', *letter, '\0'};
        const struct option *option = find_option(spelling);
        if (option && option->argument)
            return apply(parser, spelling, letter[1] ? letter + 1 : NULL);
        if (!apply(parser, spelling, NULL))
            return false;
    }
    return true;
}

static bool check_combinations(const struct options *options, struct error *error)
{
    if (options->lists.count && options->inputs.count)
        return fail(error, "both a list, %s, and an input, %s, are given; use one or the other",
                    options->lists.at[0], options->inputs.at[0]);
    if (options->storage.contiguous && options->storage.chunk_rows != UNSET)
        return fail(error, "-c writes no chunks; leave out -c or --chunk-rows");
    if (options->no_verify && (options->verify || options->remove_inputs || options->stats))
        return fail(error, "--no-verify goes with none of --verify, --remove-inputs and --stats");
    if (options->command != COMMAND_MERGE && options->command < COMMAND_DOCTOR &&
        !options->inputs.count && !options->help)
        return fail(error, "%s needs the name of a merged file", commands[options->command]);
    if (options->command == COMMAND_WHICH && options->inputs.count != 3 && !options->help)
        return fail(error, "which needs a merged file, a dataset and an index, as in "
                           "h5concat which all.h5 /x 12,0");
    if (options->command == COMMAND_SPLIT && options->inputs.count > 1)
        return fail(error, "split takes one merged file, but has %s too; name the folder with -o",
                    options->inputs.at[1]);
    if (options->command == COMMAND_RESTORE && options->inputs.count)
        return fail(error,
                    "restore takes no file; put -- before the program, or use h5concat split");
    if (options->command == COMMAND_KEYS && (options->output || options->remove_inputs))
        return fail(error,
                    "keys changes the files that it is given; leave out -o and --remove-inputs");

    AUTO(rule_set_free) struct rule_set set = {0};
    vec_each (rule, &options->rules) {
        if (!rule_set_add(&set, *rule, FROM_OPTION, "--rule", error))
            return false;
    }
    return true;
}

/* The later wins, since a user's options follow the site's. */
static bool parse_codec(struct options *options, struct error *error)
{
    struct storage_options *storage = &options->storage;
    vec_each (name, &options->given) {
        if (text_equal(*name, "deflate"))
            storage->codec = codec_spec_of_deflate(storage->deflate_level);
        if (text_equal(*name, "codec") &&
            !codec_spec_parse(storage->codec_text, &storage->codec, error))
            return false;
    }
    if (storage->codec_text && storage->deflate_level != UNSET)
        vec_append(&options->overridden,
                   storage->codec.is_plain
                       ? text_format("--codec=%s", storage->codec_text)
                       : text_format("--deflate=%d", (int)storage->deflate_level));
    return true;
}

static bool parse_key(struct options *options, struct error *error)
{
    const struct {
        const char *name;
        bool is_given;
    } companions[] = {
        {"missing", options->keys.missing != UNSET},
        {"counts", options->keys.counts},
        {"scope", options->keys.scope != SCOPE_FILE},
        {"window", options->keys.window != NULL},
        {"from", options->keys.sources.count > 0},
        {"skip", options->keys.skips.count > 0},
        {"sort", options->rows.key_sort},
    };
    for (size_t i = 0; !options->keys.text && i < COUNT_OF(companions); i++) {
        if (companions[i].is_given)
            return fail(error, "--key-%s needs -k", companions[i].name);
    }
    struct key_options *keys = &options->keys;
    if (keys->text && !key_spec_parse(keys->text, &keys->spec, error))
        return false;
    if (keys->window && !key_spec_parse_window(keys->window, &keys->spec, error))
        return false;
    vec_each (source, &options->keys.sources) {
        if (!key_spec_parse_source(*source, &options->keys.spec, error))
            return false;
    }
    return true;
}

/* The later wins, as for the codec. */
static bool parse_reversible(struct options *options, struct error *error)
{
    vec_each (name, &options->given) {
        if (text_ends_with(*name, "reversible")) {
            options->reversible = text_equal(*name, "reversible");
            options->no_reversible = !options->reversible;
        }
    }
    return !options->reversible || !(options_move_rows(&options->rows) || options->rows.parts) ||
           fail(
               error,
               "--reversible cannot undo --rows, --where, --inside, --shuffle, --parts, --split or "
               "--key-sort; select from the merged file afterwards, or give --no-reversible");
}

static bool parse_division(struct options *options, struct error *error)
{
    struct division *division = &options->rows.division;
    if (options->rows.splits && !division_parse_splits(division, options->rows.splits, error))
        return false;
    options->rows.parts = division_count(division);
    if (!output_names_check(division, options->output, error))
        return false;
    if (options->output)
        options->output =
            arena_adopt(&division->arena, output_names_bind(division, options->output));
    return true;
}

static bool parse_row_options(struct options *options, struct error *error)
{
    if (options_update_in_place(options) &&
        (options_move_rows(&options->rows) || options->rows.parts || options->rows.includes.count ||
         options->rows.excludes.count))
        return fail(error,
                    "%s changes a file in its place, so it cannot select, reorder or split; merge "
                    "into a new output, with that file as the first input",
                    options->command == COMMAND_KEYS ? "keys" : "-a");
    if (!box_spec_parse(&options->rows.boxes, error))
        return false;
    if (options->command == COMMAND_KEYS && options->rows.boxes.points.count)
        return fail(error,
                    "keys joins no boxes; merge into a new output, with that file as the input");
    vec_each (text, &options->rows.tables) {
        if (!filter_spec_add_table(&options->rows.filter, *text, error))
            return false;
    }
    vec_each (text, &options->rows.includes) {
        if (!filter_spec_add_glob(&options->rows.filter, *text, false, error))
            return false;
    }
    vec_each (text, &options->rows.excludes) {
        if (!filter_spec_add_glob(&options->rows.filter, *text, true, error))
            return false;
    }
    vec_each (text, &options->rows.ranges) {
        if (!filter_spec_add_rows(&options->rows.filter, *text, error))
            return false;
    }
    vec_each (text, &options->rows.wheres) {
        if (!filter_spec_add_where(&options->rows.filter, *text, error))
            return false;
    }
    return true;
}

bool options_parse(struct options *options, size_t count, char *const *words, struct error *error)
{
    *options = (struct options){.words = words,
                                .word_count = count,
                                .expect = UNSET,
                                .storage = {.deflate_level = UNSET, .chunk_rows = UNSET},
                                .keys.missing = UNSET,
                                .rows.shuffle = UNSET};
    for (size_t i = 0; i < count; i++)
        options->fingerprint =
            XXH3_64bits_withSeed(words[i], strlen(words[i]), options->fingerprint);

    struct parser parser = {.options = options, .words = words, .count = count, .error = error};
    for (size_t i = 0; count && i < COUNT_OF(commands); i++) {
        if (text_equal(words[0], commands[i])) {
            options->command = i;
            parser.next++;
        }
    }
    for (bool only_inputs = false; parser.next < count;) {
        const char *word = words[parser.next++];
        if (only_inputs && (options->command == COMMAND_RUN || options->command == COMMAND_RESTORE))
            vec_append(&options->run.command, word);
        else if (only_inputs || word[0] != '-' || !word[1])
            vec_append(&options->inputs, word);
        else if (text_equal(word, "--"))
            only_inputs = true;
        else if (!parse_word(&parser, word))
            return false;
    }
    options->quiet &= !options->job_folder; /* the outcome belongs in the job's output */
    /* Each of a job's merges finishes what an earlier one began, whatever else it was told. */
    if (options->job_folder)
        options->fingerprint = XXH3_64bits(options->job_folder, strlen(options->job_folder));
    if (options->command == COMMAND_KEYS && !options->keys.text)
        options->keys.text = "/spill/run,/spill/subrun,/spill/evt";
    vec_each (name, &options->rule_files)
        options->skips_presets |= text_equal(*name, "none");
    if (!check_combinations(options, error))
        return false;
    if (!parse_codec(options, error))
        return false;
    if (!parse_key(options, error))
        return false;
    if (!parse_division(options, error))
        return false;
    if (!parse_reversible(options, error))
        return false;
    return parse_row_options(options, error);
}

void options_free(struct options *options)
{
    key_spec_free(&options->keys.spec);
    free(options->inputs.at);
    free(options->lists.at);
    free(options->run.command.at);
    strings_free(&options->run.for_engine);
    free(options->given.at);
    strings_free(&options->overridden);
    free(options->keys.sources.at);
    free(options->keys.skips.at);
    free(options->rules.at);
    free(options->rule_files.at);
    free(options->rows.includes.at);
    free(options->rows.excludes.at);
    free(options->rows.ranges.at);
    free(options->rows.wheres.at);
    free(options->rows.tables.at);
    filter_spec_free(&options->rows.filter);
    box_spec_free(&options->rows.boxes);
    division_free(&options->rows.division);
}

const char *options_command_name(enum command_id command)
{
    return commands[command];
}

bool options_verify(const struct options *options)
{
    bool is_in_job = options->job_folder || getenv("SLURM_JOB_ID");
    return options->verify || options->remove_inputs || options->stats ||
           (is_in_job && !options->no_verify);
}

char *options_array_task(const struct options *options)
{
    const char *array = getenv("SLURM_ARRAY_JOB_ID"), *task = getenv("SLURM_ARRAY_TASK_ID");
    if (options->job_array)
        return xstrdup(options->job_array);
    return array && task ? text_format("%s_%s", array, task) : NULL;
}

void options_print_help(FILE *stream)
{
    fputs("usage: h5concat [OPTION...] -o OUTPUT INPUT...\n"
          "       h5concat run [OPTION...] [PATTERN] -- COMMAND...\n"
          "       h5concat status JOB\n"
          "       h5concat finish [OPTION...] FOLDER [PATTERN]\n"
          "       h5concat keys [-k NAME] [OPTION...] FILE...\n"
          "       h5concat verify OUTPUT...\n"
          "       h5concat which OUTPUT DATASET INDEX[,INDEX...]\n"
          "       h5concat split OUTPUT [-o FOLDER]\n"
          "       h5concat restore [-- PROGRAM...]\n"
          "       h5concat info FILE...\n"
          "       h5concat doctor [-o FOLDER]\n"
          "Merge HDF5 files into one, alone or under mpiexec or srun. An INPUT is a file or a\n"
          "quoted pattern such as 'snap_{step}.{rank}.h5'. See h5concat(1).\n\n",
          stream);
    for (const struct option *option = table; option->help; option++) {
        const char letter[] = {'-', option->letter, ',', '\0'};
        bool needs_value = option->argument && !text_equal(option->argument, OPTIONAL_KEEP);
        AUTO_FREE char *form = text_format("%s%s%s", option->name, needs_value ? "=" : "",
                                           option->argument ? option->argument : "");
        fprintf(stream, "  %3s --%-21s %s\n", option->letter ? letter : "", form, option->help);
    }
    AUTO_STRINGS strings presets = {0};
    presets_list(&presets);
    fputs("\nPresets:", stream);
    vec_each (preset, &presets)
        fprintf(stream, " %s", *preset);
    fputs("\n", stream);
}
