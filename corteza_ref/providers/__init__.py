"""What providers' replies mean: wires, usage, model ids and prices. Imports no other part of the library."""
