"""Orders with their sums over parent sets, and the relocation that samples and anneals them."""
