"""A consensus graph as shapes on a plane, for the plots and the report alike."""
