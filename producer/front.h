/* front.h: the HTTP front. docs/openapi.yaml describes its routes. */
#pragma once

#include "config/config.h"

enum exit_status front_serve(const struct config *config, char **arguments);
