#include "util/finding.h"

#include "util/log.h"
#include "util/text.h"

bool log_check_result(bool is_fine, const char *topic, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = text_vformat(format, arguments);
    va_end(arguments);
    log_result("%-5s %-7s %s", is_fine ? "ok" : "FAULT", topic, text);
    return is_fine;
}
