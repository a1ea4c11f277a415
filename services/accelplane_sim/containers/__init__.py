"""The simulator's parts as separate programs, for `docker-compose.yml`.

Unlike `sim up`, each keeps its state in its folder's `kept/` from one start to the next.
"""
