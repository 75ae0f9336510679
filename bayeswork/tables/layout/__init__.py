"""Where the header, the units and the data are, in a text file or a sheet."""
