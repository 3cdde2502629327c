# yaml-language-server: $schema=.schemas/fleet.json
# The order in which clusters take a commit. With no waves, all take it at once.
waves: []
