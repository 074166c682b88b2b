"""The bundled tables and example problem files."""
