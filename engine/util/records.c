#include "util/records.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "util/buffer.h"
#include "util/last_words.h"
#include "util/text.h"

static const char *path;
static bool is_open;
static atomic_int file = -1;
static uint64_t count;
static struct buffer *held_records;

void records_start(void)
{
    path = getenv(RECORDS_VARIABLE);
}

void records_stop(void)
{
    path = NULL;
}

bool records_are_on(void)
{
    return path != NULL;
}

static bool write_text(int fd, const char *text)
{
    while (*text) {
        ssize_t done = write(fd, text, strlen(text));
        if (done > 0)
            text += done;
        else if (done == 0 || errno != EINTR)
            return false;
    }
    return true;
}

static void write_line(const char *line)
{
    if (file >= 0 && write_text(file, line))
        return;
    file = -1; /* for good, so that the records stay in order */
    write_text(STDOUT_FILENO, line);
}

/* Printable text needs no other escapes. Returns the end, as stpcpy does. */
static char *copy_escaped(char *to, const char *text)
{
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            *to++ = '\\';
        *to++ = *text;
    }
    *to = '\0';
    return to;
}

static char *escaped(const char *text)
{
    char *copy = xmalloc(2 * strlen(text) + 1);
    copy_escaped(copy, text);
    return copy;
}

/* Each of the `fields` has a comma before it. */
static void add_last_record(const char *type, const char *fields)
{
    AUTO_FREE char *line = text_format("{\"record\":\"%s\"%s}\n", type, fields);
    last_words_add(line);
}

static void write_numbered(const char *type, const char *fields)
{
    if (held_records) {
        put_string(held_records, type);
        put_string(held_records, fields);
        if (records_are_on())
            add_last_record(type, fields);
    }
    if (!is_open || held_records)
        return;
    AUTO_FREE char *line =
        text_format("{\"record\":\"%s\",\"number\":%" PRIu64 "%s}\n", type, count++, fields);
    write_line(line);
}

void records_hold(struct buffer *held)
{
    held_records = held;
}

void records_release(const char *type, const char *fields)
{
    write_numbered(type, fields);
}

void records_open(void)
{
    is_open = records_are_on();
    /* Without O_DSYNC, a network file system would report a full disk only at the close. */
    if (is_open)
        file = open(path, O_WRONLY | O_APPEND | O_DSYNC | O_NOFOLLOW | O_CLOEXEC);
    write_numbered("start", "");
}

void records_close(void)
{
    write_numbered("end", "");
    is_open = false;
    int fd = atomic_exchange(&file, -1);
    if (fd >= 0)
        close(fd);
}

static char *message_fields(const char *prefix, const char *text)
{
    AUTO_FREE char *json = escaped(text);
    return text_format(",\"text\":\"%s%s\"", prefix, json);
}

void records_write_message(const char *prefix, const char *text)
{
    AUTO_FREE char *fields = message_fields(prefix, text);
    write_numbered("message", fields);
}

void records_add_last_message(const char *prefix, const char *text)
{
    AUTO_FREE char *fields = message_fields(prefix, text);
    add_last_record("message", fields);
}

void records_write_error(const char *text)
{
    AUTO_FREE char *json = escaped(text);
    AUTO_FREE char *fields = text_format(",\"code\":%d,\"text\":\"%s\"", ERROR_OTHER, json);
    write_numbered("error", fields);
}

void records_write_output(const char *name, uint64_t bytes_in, uint64_t bytes_out, size_t skipped,
                          bool is_partial)
{
    AUTO_FREE char *hex = bytes_to_hex(bytes_of(name, strlen(name)));
    AUTO_FREE char *fields =
        text_format(",\"name_hex\":\"%s\",\"bytes_in\":%" PRIu64 ",\"bytes_out\":%" PRIu64
                    ",\"inputs_skipped\":%zu,\"partial\":%s",
                    hex, bytes_in, bytes_out, skipped, is_partial ? "true" : "false");
    write_numbered("output", fields);
}

void records_write_failure(const char *name, bool is_late)
{
    AUTO_FREE char *hex = bytes_to_hex(bytes_of(name, strlen(name)));
    AUTO_FREE char *fields =
        text_format(",\"name_hex\":\"%s\",\"late\":%s", hex, is_late ? "true" : "false");
    write_numbered("failure", fields);
}

void records_write_buffer(uint64_t bytes, struct bytes waiting)
{
    AUTO_FREE char *hex = bytes_to_hex(waiting);
    AUTO_FREE char *fields =
        text_format(",\"bytes\":%" PRIu64 ",\"waiting_hex\":\"%s\"", bytes, hex);
    write_numbered("buffer", fields);
}

void records_write_fatal(enum error_code code, const char *text)
{
    static char line[3 * sizeof(struct error)];
    assert(code <= 9 && strlen(text) < sizeof(struct error));
    char *end = stpcpy(line, "{\"record\":\"error\",\"code\":");
    *end++ = DIGITS[code];
    end = stpcpy(end, ",\"text\":\"");
    end = copy_escaped(end, text);
    stpcpy(end, "\"}\n");
    write_line(line);
}
