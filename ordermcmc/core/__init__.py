"""What every layer uses: arrays, compilation, random streams, workers, graphs and errors."""
