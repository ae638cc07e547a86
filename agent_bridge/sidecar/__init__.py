"""The process that players ask: protocol, server, endpoints and profiles."""
