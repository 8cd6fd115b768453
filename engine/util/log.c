#include "util/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "util/buffer.h"
#include "util/text.h"

enum {
    BAR_WIDTH = 40
};
static const double REDRAW_SECONDS = 0.1;

static bool muted, bar_is_hidden, bar_is_drawn;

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

static void write_line(FILE *stream, const char *prefix, const char *format, va_list arguments)
{
    if (muted)
        return;
    log_progress_end();
    AUTO_FREE char *line = text_vformat(format, arguments);
    AUTO_FREE char *safe = text_printable(line);
    fprintf(stream, "%s%s\n", prefix, safe);
    fflush(stream);
}

#define WRITE_LINE(stream, prefix, format)                                                         \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        write_line(stream, prefix, format, arguments);                                             \
        va_end(arguments);                                                                         \
    } while (0)

void log_error(const char *format, ...)
{
    WRITE_LINE(stderr, "h5concat: error: ", format);
}

void log_notice(const char *format, ...)
{
    WRITE_LINE(stderr, "h5concat: notice: ", format);
}

void log_result(const char *format, ...)
{
    WRITE_LINE(stdout, "", format);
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

void log_output_record(const char *output, uint64_t bytes_in, uint64_t bytes_out, size_t skipped)
{
    AUTO_FREE char *name =
        bytes_to_hex((struct bytes){(const unsigned char *)output, strlen(output)});
    log_result(JOB_RECEIPT "%" PRIu64 " %" PRIu64 " %zu %s", bytes_in, bytes_out, skipped, name);
}

void log_hide_progress(bool hide)
{
    bar_is_hidden = hide;
}

/* mpiexec gives a rank a pipe whatever it has itself, so there the parent's stream decides. */
static bool on_terminal(void)
{
    if (!getenv("OMPI_COMM_WORLD_SIZE"))
        return isatty(STDERR_FILENO);
    AUTO_FREE char *link = text_format("/proc/%d/fd/2", (int)getppid());
    char device[32] = "";
    return readlink(link, device, sizeof device - 1) > 0 &&
           (text_starts_with(device, "/dev/pts/") || text_starts_with(device, "/dev/tty"));
}

void log_progress(const char *title, double fraction)
{
    static double drawn_at;
    double now = clock_seconds();
    if (muted || bar_is_hidden || now - drawn_at < REDRAW_SECONDS)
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
