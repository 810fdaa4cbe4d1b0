"""Reading tables from CSV, TSV, Excel and SPSS files, without guessing at what is in doubt."""
