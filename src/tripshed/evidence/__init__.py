"""Whether zones mean anything: their trips against chance, and against distance alone."""
