"""The tuned arithmetic behind the losses: stacked networks, their products, and Adam."""
