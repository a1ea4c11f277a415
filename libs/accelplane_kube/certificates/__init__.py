"""Certificates that a service issues for itself and keeps in a Secret."""
