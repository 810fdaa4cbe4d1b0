"""From users' tables and formulas to checked designs."""
