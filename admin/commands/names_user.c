#include "admin/commands/names_user.h"

#include <yajl/yajl_parse.h>

struct search {
    const char *user_id;
    size_t open_objects;
    bool is_at_user_id;
};

static int on_key(void *context, const unsigned char *bytes, size_t length)
{
    struct search *search = context;

    search->is_at_user_id =
        search->open_objects == 1 && span_equals((struct span){ (const char *)bytes, length }, "user_id");
    return true;
}

/* A match cancels the parse. */
static int on_number(void *context, const char *bytes, size_t length)
{
    const struct search *search = context;

    return !(search->is_at_user_id && span_equals((struct span){ bytes, length }, search->user_id));
}

static int on_string(void *search, const unsigned char *bytes, size_t length)
{
    return on_number(search, (const char *)bytes, length);
}

static int on_array(void *context)
{
    ((struct search *)context)->is_at_user_id = false;
    return true;
}

static int on_object(void *context)
{
    ((struct search *)context)->open_objects++;
    return true;
}

static int on_object_end(void *context)
{
    struct search *search = context;

    search->open_objects--;
    search->is_at_user_id = false;
    return true;
}

bool names_user(struct span json, const char *user_id)
{
    static const yajl_callbacks callbacks = { .yajl_number = on_number,
                                              .yajl_string = on_string,
                                              .yajl_start_map = on_object,
                                              .yajl_map_key = on_key,
                                              .yajl_end_map = on_object_end,
                                              .yajl_start_array = on_array };
    struct search search = { .user_id = user_id };
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &search);

    yajl_config(parser, yajl_dont_validate_strings, true);
    yajl_config(parser, yajl_allow_multiple_values, true);
    yajl_status status = yajl_parse(parser, (const unsigned char *)json.bytes, json.length);
    yajl_free(parser);
    return status == yajl_status_client_canceled;
}
