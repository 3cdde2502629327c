# yaml-language-server: $schema=../.schemas/layer.json
# What every cluster that lists this layer gets. A cluster's own file overrides it.
vars:
  greeting: Hello
components:
  hello:
    path: components/hello
    namespace: phasegate-hello
