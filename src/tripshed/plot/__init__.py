"""Maps and charts, each described once. The report draws them for the web, `plot` for print."""
