"""What MLflow's and Prefect's migrations leave in a new SQLite database, as SQL.

After changing either library's version, rewrite the files with `python -m foldwise.schemas`.
"""
