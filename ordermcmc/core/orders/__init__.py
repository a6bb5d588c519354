"""An order with its sums over parent sets, and the relocation that samples and anneals it."""
