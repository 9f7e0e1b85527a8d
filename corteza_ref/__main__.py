from .cli import main

main(prog_name="corteza-ref")
