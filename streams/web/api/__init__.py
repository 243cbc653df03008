"""The operations. A handler's docstring is its text in the OpenAPI description."""
