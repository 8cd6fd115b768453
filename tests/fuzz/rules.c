/* The input is a rules file. What one rank accepts, the others must decode to the same. */
#include "fuzz.h"
#include "options/rules_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_STRINGS strings lines = fuzz_lines(data, size);
    AUTO_BUFFER struct buffer encoded = {0};
    struct rule_set set = {0}, copy = {0};
    struct error error = {.text = ""};
    if (rules_file_parse(&set, &lines, "fuzz.rules", FROM_FILE, &error)) {
        rule_set_encode(&set, &encoded);
        rule_set_decode(&copy, buffer_bytes(&encoded));
        assert(copy.rules.count == set.rules.count);
    } else {
        fuzz_check_refusal(&error);
    }
    for (size_t i = 0; i < copy.rules.count; i++) {
        const struct rule *rule = &set.rules.at[i], *twin = &copy.rules.at[i];
        assert(twin->kind == rule->kind && text_equal(twin->argument, rule->argument));
        assert(selector_matches(&twin->selector, "/a/bc", "d") ==
               selector_matches(&rule->selector, "/a/bc", "d"));
    }
    rule_set_free(&set);
    rule_set_free(&copy);
    return 0;
}
