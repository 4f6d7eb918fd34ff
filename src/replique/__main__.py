"""`python -m replique`, which is also how torchrun starts it."""

from .cli.main import main

main()
