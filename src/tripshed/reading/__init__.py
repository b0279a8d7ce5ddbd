"""From users' files to checked tables.

The modules here are the entry points. Below them, imports flow one way:
assembly, accounting, values, tables, geography.
"""
