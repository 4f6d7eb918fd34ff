"""`replique serve`: an OpenAI-compatible API, our own, and the page."""
