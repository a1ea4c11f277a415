"""The one source of every install method: `values` are the choices, `profiles` the objects."""
