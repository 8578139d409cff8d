# From an overlay's objects to the pods that its StatefulSets would create, each with the
# configuration file and the variables that kehai would see.
.items as $objects
| def data($kind; $name):
    first($objects[] | select(.kind == $kind and .metadata.name == $name).data)
    // error("there is no \($kind) \($name)");
$objects[] | select(.kind == "StatefulSet") as $set
| range(.spec.replicas) | "\($set.metadata.name)-\(.)" as $name
| $set.spec.template as $template
| $template.spec.containers[0] as $container
| {
    pod: ($template
      | {apiVersion: "v1", kind: "Pod"} + .
      | .metadata += {name: $name, namespace: $set.metadata.namespace}
      | .spec.volumes += [$set.spec.volumeClaimTemplates[].metadata.name
          | {name: ., persistentVolumeClaim: {claimName: "\(.)-\($name)"}}]),
    config: data("ConfigMap"; $template.spec.volumes[].configMap.name // empty)["kehai.toml"],
    variables: (
      (data("Secret"; $container.envFrom[0].secretRef.name) | map_values(@base64d))
      + ([$container.env[] | select(.value) | .value |= sub("\\$\\(POD_NAME\\)"; $name)] | from_entries))
  }
