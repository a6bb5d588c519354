"""From the terms' covariances to family scores that are equal for equivalent DAGs."""
