/* The input is h5concat.conf. */
#include "spank/common/config.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_STRINGS strings lines = fuzz_lines(data, size);
    AUTO_CONFIG struct config config = {0};
    struct error error = {.text = ""};
    if (!config_parse(&config, &lines, "fuzz.conf", &error)) {
        fuzz_check_refusal(&error);
        return 0;
    }
    struct settings settings = config_settings(&config, "gpu");
    assert(settings.buffer[0] == '/' && settings.engine[0] == '/' && settings.max_ranks >= 1);
    assert(settings.stage >= STAGE_AUTO && settings.stage <= STAGE_EPILOG);
    assert(!config_is_automatic(&settings, "", ""));
    AUTO_VEC word_list buffers = {0};
    config_buffers(&config, &buffers);
    vec_each (buffer, &buffers)
        assert(**buffer == '/');
    return 0;
}
