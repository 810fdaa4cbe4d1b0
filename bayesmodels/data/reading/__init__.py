"""Reading data files for Python and the command line, without guessing at what is in doubt."""
