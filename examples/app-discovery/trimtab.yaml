# trimtab run -c examples/app-discovery/trimtab.yaml -f examples/app-discovery/objects.yaml \
#   --assume-ready
plugins:
  app-discovery: {enabled: true}
