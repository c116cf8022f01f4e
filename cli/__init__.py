"""The command-line interface. Each command parses its options, calls the library and prints.

Commands import the library inside their bodies to keep `--help` fast.
"""
