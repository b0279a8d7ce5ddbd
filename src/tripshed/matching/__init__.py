"""Map matching: the roads that each trip took, by a hidden Markov model."""
