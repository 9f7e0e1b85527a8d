"""Reading audit directories: streams, payloads, outlines and usage totals. Nothing here changes them."""
