/* serve.h: the HTTP front as a service. The main thread accepts connections, and deals them to all in turn. */
#pragma once

#include "config/config.h"

enum exit_status serve(const struct config *config, char **arguments);
