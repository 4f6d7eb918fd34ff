"""Search, written once over the stepper protocol."""
