"""The API server: a client, informers, a work queue and leader election.

All of it is internal. Importing the package loads nothing, so that the agent can ask
`credentials.available` without paying for aiohttp.
"""

__all__: list[str] = []
