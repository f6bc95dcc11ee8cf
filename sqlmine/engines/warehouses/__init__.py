"""Databases that sqlmine only reads, through any DB-API connection. Each declares its `Product`."""
