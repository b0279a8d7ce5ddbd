"""From users' files to checked tables.

Each input has its reader here: `trips`, `checkins`, `categories`, `roads` and `polygons`. A table
comes to them through `files`, `columns`, `tables`, `values`, `survey` and `kinds`, in that order,
and a layer of shapes through `files` and `geography`.
"""
