/* commands.h: what main.c's table points to. */
#pragma once

#include "config/config.h"

#define SCAN_DEADLINE_MS (60 * 60 * 1000) /* for a query that reads all orders or the whole log */

typedef enum exit_status admin_command(const struct config *config, char **arguments);

admin_command run_migrate, run_bind, run_audit, run_status, run_pause, run_resume, run_dashboard;
admin_command run_goods_apply, run_goods_list, run_goods_restock;
admin_command run_order_show, run_order_pay, run_order_cancel, run_order_extend, run_order_refund;
admin_command run_events, run_serve;
admin_command run_dead_list, run_dead_retry, run_dead_drop;
admin_command run_order_list, run_user_show, run_user_erase, run_prune;
admin_command run_front_forget;
admin_command run_rehearse;

extern const GOptionEntry goods_apply_options[], goods_list_options[], order_pay_options[], dead_options[];
extern const GOptionEntry order_refund_options[], events_options[];
extern const GOptionEntry rehearse_options[];
extern const GOptionEntry order_list_options[], prune_options[];
