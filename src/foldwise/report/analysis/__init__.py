"""The numbers behind the modelling report. Nothing here knows of pages or charts."""
