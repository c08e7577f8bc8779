"""The browser page. Only `parameters` and `node` can be imported without viser."""
