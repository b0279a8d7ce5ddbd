"""Road segments and zones: which touch which, and where a trip end falls."""
