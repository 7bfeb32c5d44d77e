"""The Python API. Nothing here prints or exits; the commands only parse, call it and print."""
