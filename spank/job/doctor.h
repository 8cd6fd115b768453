/* The part of `h5concat doctor` that is about the plugin and the site's settings. */
#ifndef H5CONCAT_SPANK_JOB_CHECKUP_H
#define H5CONCAT_SPANK_JOB_CHECKUP_H

#include <stdbool.h>

/* Prints a line for each check, and returns whether all passed. */
bool checkup_site(void);

#endif
