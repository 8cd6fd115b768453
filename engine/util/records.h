/*
 * Result records: how the engine reports to the job's helper, in place of messages to the user.
 * Each is one line of JSON:
 *
 *   {"record":"start","number":0}
 *   {"record":"message","number":1,"text":"h5concat: notice: ..."}
 *   {"record":"output","number":2,"name_hex":"...","bytes_in":9,"bytes_out":7,"inputs_skipped":0,
 *    "partial":false}
 *   {"record":"error","number":3,"code":0,"text":"..."}
 *   {"record":"failure","number":4,"name_hex":"...","late":false}
 *   {"record":"buffer","number":5,"bytes":9,"waiting_hex":"..."}
 *   {"record":"end","number":6}
 *
 * A failure names the output that the errors before it were about; it is late if that was
 * published, and its inputs were written to afterwards. Only a live merge tells of the
 * buffer: its bytes on all nodes, and the outputs still to come, each ended by a NUL.
 *
 * The helper creates a file and names it in RECORDS_VARIABLE, and the root rank alone appends to
 * it. If that rank's node does not see the file, or its disk fills up, the rest of the records go
 * to standard output, which the launcher carries to the helper. By their numbers the helper can
 * tell that it has all of them, and each only once.
 *
 * A rank that is interrupted or crashes writes what it held and an error, without numbers, root or
 * not.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "util/buffer.h"
#include "util/error.h"

#define RECORDS_VARIABLE "H5CONCAT_RECORDS"

/* Turns records on if that variable is set. Call it before anything can fail. */
void records_start(void);
void records_stop(void);
bool records_are_on(void);

/* For the root rank. Numbered records are written only between these two. */
void records_open(void);
void records_close(void);

/* For log_hold and log_release. A held record is two strings: its type, and its fields. */
void records_hold(struct buffer *held);
void records_release(const char *type, const char *fields);
void records_add_last_message(const char *prefix, const char *text); /* see last_words.h */

/* The text must be printable, as text_printable leaves it. */
void records_write_message(const char *prefix, const char *text);
void records_write_error(const char *text);
void records_write_output(const char *name, uint64_t bytes_in, uint64_t bytes_out, size_t skipped,
                          bool is_partial);

void records_write_failure(const char *name, bool is_late);
void records_write_buffer(uint64_t bytes, struct bytes waiting);

/* Safe in a signal handler, for one thread. The text must fit a struct error. */
void records_write_fatal(enum error_code code, const char *text);
