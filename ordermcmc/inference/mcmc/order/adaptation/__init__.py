"""From what warm-up saw to a chain's parameters, which are fixed before the draws that count."""
