#include "util/log.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "util/fs.h"
#include "util/id_table.h"
#include "util/last_words.h"
#include "util/records.h"
#include "util/text.h"

#define ERROR_PREFIX "h5concat: error: "

enum level {
    LEVEL_ERROR,
    LEVEL_FURTHER_FAULT,
    LEVEL_NOTICE,
    LEVEL_RESULT
};

enum {
    BAR_WIDTH = 40
};
static const double REDRAW_SECONDS = 0.1;

static const char *const prefixes[] = {[LEVEL_ERROR] = ERROR_PREFIX,
                                       [LEVEL_FURTHER_FAULT] = "h5concat: also: ",
                                       [LEVEL_NOTICE] = "h5concat: notice: ",
                                       [LEVEL_RESULT] = ""};

static bool muted, bar_is_hidden, bar_is_drawn;
static struct buffer *held_lines;
static struct id_table told, told_while_held;

void log_mute(bool mute)
{
    muted = mute;
}

double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

bool log_is_news(const char *key)
{
    struct id_table *keys = held_lines ? &told_while_held : &told;
    size_t known = keys->keys.count;
    return id_table_add(keys, key, strlen(key)) == known;
}

static void say(enum level level, const char *safe)
{
    log_progress_end();
    if (level == LEVEL_NOTICE && !log_is_news(safe))
        return;
    if (!records_are_on()) {
        FILE *stream = level == LEVEL_RESULT ? stdout : stderr;
        fprintf(stream, "%s%s\n", prefixes[level], safe);
        fflush(stream);
    } else if (level == LEVEL_ERROR) {
        records_write_error(safe);
    } else {
        records_write_message(prefixes[level], safe);
    }
}

/* `key` may be NULL. */
static void say_or_hold(enum level level, const char *key, const char *line)
{
    if (muted)
        return;
    AUTO_FREE char *safe = text_printable(line);
    if (!held_lines) {
        say(level, safe);
        return;
    }
    put_string(held_lines, NULL); /* where a record has its type */
    put_u64(held_lines, level);
    put_string(held_lines, key);
    put_string(held_lines, safe);
    AUTO_FREE char *whole = text_format("%s%s\n", prefixes[level], safe);
    if (records_are_on())
        records_add_last_message(prefixes[level], safe);
    else
        last_words_add(whole);
}

static void write_line(enum level level, const char *format, va_list arguments)
{
    AUTO_FREE char *line = text_vformat(format, arguments);
    say_or_hold(level, NULL, line);
}

void log_hold(struct buffer *held)
{
    held_lines = held;
    id_table_free(&told_while_held);
    records_hold(muted ? NULL : held);
}

void log_release(struct bytes held)
{
    while (held.size) {
        const char *type = get_string(&held);
        if (type) {
            records_release(type, get_string(&held));
            continue;
        }
        enum level level = (enum level)get_u64(&held);
        const char *key = get_string(&held), *text = get_string(&held);
        if (!key || log_is_news(key))
            say(level, text);
    }
}

void log_news(const char *key, const char *text)
{
    say_or_hold(LEVEL_NOTICE, key, text);
}

void log_last_words(void)
{
    last_words_say(records_are_on() ? STDOUT_FILENO : STDERR_FILENO);
}

#define WRITE_LINE(level, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        write_line(level, format, arguments);                                                      \
        va_end(arguments);                                                                         \
    } while (0)

void log_error(const char *format, ...)
{
    WRITE_LINE(LEVEL_ERROR, format);
}

void log_further_fault(const char *format, ...)
{
    WRITE_LINE(LEVEL_FURTHER_FAULT, format);
}

void log_notice(const char *format, ...)
{
    WRITE_LINE(LEVEL_NOTICE, format);
}

void log_result(const char *format, ...)
{
    WRITE_LINE(LEVEL_RESULT, format);
}

void log_fatal(enum error_code code, const char *subject, const char *message)
{
    static char line[sizeof(struct error)];
    char *text = stpcpy(line, ERROR_PREFIX);
    char *end = stpcpy(text + text_escape(subject, text, sizeof line / 2), message);
    if (records_are_on()) {
        records_write_fatal(code, text);
        return;
    }
    *end++ = '\n';
    (void)!write(STDERR_FILENO, line, (size_t)(end - line));
}

bool log_check_result(bool is_fine, const char *topic, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = text_vformat(format, arguments);
    va_end(arguments);
    log_result("%-5s %-7s %s", is_fine ? "ok" : "FAULT", topic, text);
    return is_fine;
}

void log_check_note(const char *topic, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = text_vformat(format, arguments);
    va_end(arguments);
    log_result("note  %-7s %s", topic, text);
}

void log_hide_progress(bool hide)
{
    bar_is_hidden = hide;
}

/* The line is "PID (NAME) STATE PARENT ...", and the name may hold anything. */
static pid_t parent_of(pid_t process)
{
    AUTO_FREE char *path = text_format("/proc/%d/stat", (int)process);
    AUTO_BUFFER struct buffer contents = {0};
    file_read(path, &contents);
    AUTO_FREE char *line = buffer_take_text(&contents);
    const char *end = strrchr(line, ')');
    return end ? (pid_t)strtol(end + strlen(") S "), NULL, 10) : 0;
}

/* mpiexec gives a rank a pipe whatever it has itself, so its own stream decides. */
static bool on_terminal(void)
{
    bool has_proxy = getenv("MPI_LOCALRANKID") != NULL; /* Hydra's, between the two */
    if (!has_proxy && !getenv("OMPI_COMM_WORLD_SIZE"))
        return isatty(STDERR_FILENO);
    pid_t mpiexec = has_proxy ? parent_of(getppid()) : getppid();
    AUTO_FREE char *link = text_format("/proc/%d/fd/2", (int)mpiexec);
    char device[32] = "";
    return readlink(link, device, sizeof device - 1) > 0 &&
           (text_starts_with(device, "/dev/pts/") || text_starts_with(device, "/dev/tty"));
}

void log_progress(const char *title, double fraction)
{
    static double drawn_at;
    double now = clock_seconds();
    if (muted || held_lines || bar_is_hidden || now - drawn_at < REDRAW_SECONDS)
        return;
    drawn_at = now;
    if (!on_terminal())
        return;
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < fraction * BAR_WIDTH ? '#' : '.';
    fprintf(stderr, "\r%-8s [%s] %3.0f%%", title, bar, 100 * fraction);
    bar_is_drawn = true;
}

void log_progress_end(void)
{
    if (bar_is_drawn)
        fputs("\r\033[K", stderr);
    bar_is_drawn = false;
}
