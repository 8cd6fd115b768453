/* The rule compute: an attribute or a scalar that is worked out from the merged shapes. */
#pragma once

#include "layout/layout.h"

/* After placement. The numbers as the rule set takes them, to be freed; or NULL. */
char *computed_value_text(const struct layout *layout, const struct object_layout *object,
                          struct error *error);
