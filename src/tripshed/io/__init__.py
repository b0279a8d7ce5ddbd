"""Read users' files into checked tables and layers.

A table is found by `files` and `sources`, split into rows by `text` and `tables`, and mapped to
roles by `headers` and `columns`. `reader` then passes its rows through `values` and `times`,
`account` counts what was left out, and `checks` stops the reading if that is too much.
"""
