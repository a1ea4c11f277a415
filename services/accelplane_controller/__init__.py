"""The controller: everything that watches the API server."""
