"""From files to rows: formats, layouts, the role of each column, and a ledger of lines."""
