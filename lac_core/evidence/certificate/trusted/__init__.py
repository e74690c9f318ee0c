"""All that a proof depends on. The search only proposes sets, and this package judges them."""
