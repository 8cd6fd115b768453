#include "split/file_writer.h"

#include <string.h>

#include "util/fs.h"

bool split_cannot_write(const char *label, int cause, struct error *error)
{
    return fail(error, "%s cannot be written: %s; %s, or choose another folder", label,
                strerror(cause), errno_advice(cause));
}
