"""From files and frames as people save them to typed columns, with every guess that takes."""
