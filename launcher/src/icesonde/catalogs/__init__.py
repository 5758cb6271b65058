"""Shows the page any catalog that PyIceberg is configured for as a REST catalog with no login.

Start at `opening`.
"""
