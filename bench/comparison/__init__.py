"""What bench/compare and bench/chart are made of."""
