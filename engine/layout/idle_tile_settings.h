/* A misspelt name in a setting such as halo= would be passed over, and the tiles placed without. */
#pragma once

#include "layout/layout.h"

/* Tells of the settings in the user's rules that give no number for any axis of any dataset. */
void idle_tile_settings_find(const struct layout *layout);
