/* The part of `h5concat doctor` that is about the plugin and the site's settings. */
#pragma once

#include <stdbool.h>

/* Prints a line for each check, and returns whether all passed. */
bool doctor_check_site(void);
