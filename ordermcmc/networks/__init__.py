"""One DAG with parameters: fitting, simulation, prediction and hand-over to pgmpy."""
