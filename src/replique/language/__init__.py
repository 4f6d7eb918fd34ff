"""Language models: their tokens, n-grams, and a trained one as users see it."""
