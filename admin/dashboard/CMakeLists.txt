target_sources(orderq-admin PRIVATE dashboard.c)
embed_files(orderq-admin dashboard.css dashboard.html dashboard.js)
