/* h5concat doctor: checks an installation, and says how to mend it. */
#ifndef H5CONCAT_DOCTOR_H
#define H5CONCAT_DOCTOR_H

#include <stdbool.h>

bool doctor_run(void);

#endif
