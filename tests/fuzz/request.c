/* The lines are the values of --h5-concat, --h5-concat-output and --h5-concat-options. */
#include "spank/common/request.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_STRINGS strings lines = fuzz_lines(data, size);
    struct request request = {lines.at[0], lines.count > 1 ? lines.at[1] : NULL,
                              lines.count > 2 ? lines.at[2] : NULL};
    struct error error = {.text = ""};
    if (!request_check(&request, &error))
        fuzz_check_refusal(&error);
    return 0;
}
