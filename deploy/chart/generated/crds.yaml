---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    api-approved.kubernetes.io: https://github.com/kubernetes-sigs/application/pull/2
  name: applications.app.k8s.io
spec:
  group: app.k8s.io
  names:
    categories:
    - all
    kind: Application
    listKind: ApplicationList
    plural: applications
    shortNames:
    - app
    singular: application
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.descriptor.type
      name: Type
      type: string
    - jsonPath: .spec.descriptor.version
      name: Version
      type: string
    - jsonPath: .spec.addOwnerRef
      name: Owner
      type: boolean
    - jsonPath: .status.componentsReady
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A group of objects, chosen by label, whose health is reported as one.
        properties:
          spec:
            properties:
              addOwnerRef:
                description: Deleting the Application deletes every object in its namespace that it has ever selected.
                type: boolean
              assemblyPhase:
                description: For installers. It does not affect the status.
                type: string
              componentKinds:
                description: The kinds among which components are looked for.
                items:
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                  required:
                  - kind
                  type: object
                type: array
              descriptor:
                description: What the application is, for people and consoles.
                properties:
                  type:
                    type: string
                  version:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              info:
                description: Named values for consoles to show.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              selector:
                description: The labels of the components. An empty selector selects nothing.
                properties:
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
            type: object
          status:
            properties:
              components:
                items:
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                    link:
                      type: string
                    name:
                      type: string
                    status:
                      description: Ready, InProgress or Unknown.
                      type: string
                  type: object
                type: array
              componentsReady:
                description: Ready components out of all, such as 3/5.
                type: string
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bundles.trimtab.dev
spec:
  group: trimtab.dev
  names:
    kind: Bundle
    listKind: BundleList
    plural: bundles
    singular: bundle
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.applicationsReady
      name: Applications
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.preset
      name: Preset
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Applications that are installed in waves, kept as written, and pruned. Whoever may write a Bundle can install anything.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to install.
            properties:
              applications:
                description: An entry overrides the preset's application of the same name, field by field.
                items:
                  properties:
                    adopt:
                      description: Takes over objects that already exist and have no other live owner.
                      type: boolean
                    adoptFrom:
                      description: With `adopt`, the tools' owners that objects are taken from.
                      items:
                        maxProperties: 1
                        minProperties: 1
                        properties:
                          argocd:
                            description: An Application as NAME, or as NAMESPACE/NAME outside Argo CD's namespace.
                            minLength: 1
                            type: string
                          flux:
                            description: A Kustomization or HelmRelease as NAMESPACE/NAME.
                            pattern: "^.+/.+$"
                            type: string
                          helmRelease:
                            description: NAMESPACE/NAME, or NAME in a namespace that the application uses.
                            minLength: 1
                            type: string
                        type: object
                      type: array
                    after:
                      description: Other Bundles, or applications of theirs, that must be ready first.
                      items:
                        properties:
                          application:
                            description: The whole Bundle by default.
                            type: string
                          bundle:
                            description: A Bundle. A NamespacedBundle first looks for one of its own kind beside it.
                            minLength: 1
                            type: string
                        required:
                        - bundle
                        type: object
                      type: array
                    allowDelete:
                      description: Kinds that pruning may delete, where it would otherwise leave them in place.
                      items:
                        enum:
                        - CustomResourceDefinition
                        - Namespace
                        - PersistentVolumeClaim
                        type: string
                      type: array
                    dependsOn:
                      description: Applications of this or a lower wave that must be ready first.
                      items:
                        type: string
                      type: array
                    enabled:
                      description: False uninstalls the application. True by default.
                      type: boolean
                    ignoreFields:
                      description: Fields that are never applied. They keep their values, and are left to others.
                      items:
                        properties:
                          group:
                            description: Any group by default.
                            type: string
                          kind:
                            description: The kind of the objects.
                            type: string
                          name:
                            description: Any name by default.
                            type: string
                          namespace:
                            description: Any namespace by default.
                            type: string
                          paths:
                            description: JSON pointers to map entries. `*` is every key or element.
                            items:
                              pattern: "^/"
                              type: string
                            type: array
                        required:
                        - kind
                        - paths
                        type: object
                      type: array
                    name:
                      description: Unique within the Bundle.
                      minLength: 1
                      type: string
                    namespace:
                      description: For namespaced objects and sources that name none. By default, a NamespacedBundle's own, or else `default`.
                      type: string
                    replace:
                      description: Objects that are deleted and made again if a change is refused as immutable, or that take the place of an old one that they collide with.
                      items:
                        properties:
                          group:
                            description: Any group by default.
                            type: string
                          kind:
                            description: The kind of the objects.
                            type: string
                          name:
                            description: Any name by default.
                            type: string
                          namespace:
                            description: Any namespace by default.
                            type: string
                        required:
                        - kind
                        type: object
                      type: array
                    resources:
                      description: Objects, inline.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    resourcesFrom:
                      description: Where further objects are read from.
                      items:
                        maxProperties: 1
                        minProperties: 1
                        properties:
                          configMap:
                            description: Every key holds YAML or JSON documents. A binaryData key that ends in .gz is gzip.
                            properties:
                              name:
                                description: The object's name.
                                minLength: 1
                                type: string
                              namespace:
                                description: The application's by default.
                                type: string
                            required:
                            - name
                            type: object
                          flux:
                            description: The artifact of one of Flux's source objects.
                            properties:
                              kind:
                                description: A kind of source.toolkit.fluxcd.io.
                                enum:
                                - GitRepository
                                - OCIRepository
                                - Bucket
                                - ExternalArtifact
                                type: string
                              name:
                                description: The object's name.
                                minLength: 1
                                type: string
                              namespace:
                                description: The application's by default.
                                type: string
                              path:
                                description: The folder or file to read. All of the archive by default.
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                          http:
                            description: YAML, JSON or a tar file, maybe gzipped, at a URL that the operator allows.
                            properties:
                              digest:
                                description: What the file must hash to, as sha256:HEX.
                                type: string
                              interval:
                                description: How often to ask again, unless a digest is given. 5m by default.
                                type: string
                              path:
                                description: The folder or file to read. All of the archive by default.
                                type: string
                              url:
                                description: It starts with https:// or http://.
                                type: string
                            required:
                            - url
                            type: object
                          oci:
                            description: An artifact in a registry that the operator allows.
                            properties:
                              interval:
                                description: How often to ask again, unless a digest is given. 5m by default.
                                type: string
                              path:
                                description: The folder or file to read. All of the archive by default.
                                type: string
                              ref:
                                description: oci://HOST/REPOSITORY with :TAG, @sha256:DIGEST or both.
                                type: string
                            required:
                            - ref
                            type: object
                          secret:
                            description: It is read as a ConfigMap is, if the operator allows that.
                            properties:
                              name:
                                description: The object's name.
                                minLength: 1
                                type: string
                              namespace:
                                description: The application's by default.
                                type: string
                            required:
                            - name
                            type: object
                        type: object
                      type: array
                    suspend:
                      description: While true, nothing of this application is applied or pruned.
                      type: boolean
                    values:
                      description: What `${values.x}` stands for. Merged into the preset's values.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    valuesFrom:
                      description: Further values. Later entries win, and `values` wins over all.
                      items:
                        maxProperties: 1
                        minProperties: 1
                        properties:
                          configMap:
                            description: Each key is a value, but one that ends in .yaml, .yml or .json is a map of them.
                            properties:
                              name:
                                description: The object's name.
                                minLength: 1
                                type: string
                              namespace:
                                description: The application's by default.
                                type: string
                            required:
                            - name
                            type: object
                          secret:
                            description: It is read as a ConfigMap is, if the operator allows that.
                            properties:
                              name:
                                description: The object's name.
                                minLength: 1
                                type: string
                              namespace:
                                description: The application's by default.
                                type: string
                            required:
                            - name
                            type: object
                        type: object
                      type: array
                    wave:
                      description: It waits until every application of a lower wave is ready. 1 by default.
                      format: int32
                      type: integer
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              deletionPolicy:
                description: Whether deleting the Bundle deletes its objects (the default) or leaves them.
                enum:
                - Delete
                - Orphan
                type: string
              preset:
                description: A list of applications from the plugin's configuration to start from.
                type: string
              serviceAccountName:
                description: The ServiceAccount whose rights it has, as NAMESPACE/NAME. The controller's by default.
                minLength: 1
                type: string
              suspend:
                description: While true, nothing is applied or pruned.
                type: boolean
            type: object
          status:
            description: What is installed, and how far each application is.
            properties:
              applications:
                description: In the order of installation, with those that are still being removed.
                items:
                  properties:
                    allowDelete:
                      description: Copied from the spec, to hold after the application has left it.
                      items:
                        enum:
                        - CustomResourceDefinition
                        - Namespace
                        - PersistentVolumeClaim
                        type: string
                      type: array
                    applied:
                      additionalProperties:
                        type: string
                      description: A digest of each object's last applied version, by a digest of its name. It tells drift from an upgrade.
                      type: object
                      x-kubernetes-map-type: atomic
                    depth:
                      description: Its longest chain of dependencies within its wave. Deeper ones are removed first.
                      format: int32
                      type: integer
                    hooks:
                      description: How far its hooks are. It is written before they start.
                      properties:
                        done:
                          description: Whether no hook is left to run.
                          type: boolean
                        finished:
                          description: The last ten revisions whose hooks have all run.
                          items:
                            type: string
                          type: array
                        onDelete:
                          description: The delete hooks as JSON, since the sources may be gone when they are due.
                          items:
                            type: string
                          type: array
                        operation:
                          description: A Rollback or a Restore is to a finished revision, and a Restore makes objects anew.
                          enum:
                          - Install
                          - Upgrade
                          - Rollback
                          - Restore
                          - Delete
                          type: string
                        preInstalled:
                          description: The revision with which an unfinished install got past its first hooks.
                          type: string
                        retries:
                          description: How often failed hooks were run again.
                          format: int64
                          type: integer
                        retry:
                          description: The value of bundle.trimtab.dev/retry that was last acted on.
                          type: string
                        revision:
                          description: A digest of the objects that the operation is about.
                          type: string
                        runs:
                          description: The hooks that the operation has come to.
                          items:
                            properties:
                              id:
                                description: What the object has in the annotation bundle.trimtab.dev/run.
                                type: string
                              message:
                                description: Why it is in that state.
                                type: string
                              phase:
                                description: When it runs.
                                enum:
                                - pre-install
                                - pre-upgrade
                                - sync
                                - post-install
                                - post-upgrade
                                - pre-delete
                                - post-delete
                                type: string
                              state:
                                description: How far it is.
                                enum:
                                - Running
                                - Succeeded
                                - Failed
                                - Skipped
                                type: string
                              target:
                                description: The hook's object.
                                properties:
                                  apiVersion:
                                    description: The version at which it is applied.
                                    type: string
                                  kind:
                                    description: The object's kind.
                                    type: string
                                  name:
                                    description: The object's name.
                                    type: string
                                  namespace:
                                    description: Absent for a cluster-scoped object.
                                    type: string
                                required:
                                - apiVersion
                                - kind
                                - name
                                type: object
                            required:
                            - phase
                            - target
                            - state
                            type: object
                          type: array
                      type: object
                    inventory:
                      description: Every object that may exist because of it. Written before the objects are.
                      items:
                        properties:
                          apiVersion:
                            description: The version at which it is applied.
                            type: string
                          kind:
                            description: The object's kind.
                            type: string
                          name:
                            description: The object's name.
                            type: string
                          namespace:
                            description: Absent for a cluster-scoped object.
                            type: string
                        required:
                        - apiVersion
                        - kind
                        - name
                        type: object
                      type: array
                    message:
                      description: Why it is in that state.
                      type: string
                    name:
                      description: The application's name.
                      type: string
                    prunesAfter:
                      description: The applications that must be healthy before its old objects go.
                      items:
                        type: string
                      type: array
                    readyRevision:
                      description: The last revision that was installed and healthy.
                      type: string
                    refusals:
                      description: The first ten writes that were refused.
                      items:
                        properties:
                          message:
                            description: The refusal in full.
                            type: string
                          reason:
                            description: Such as Invalid, Forbidden or NotOwned.
                            type: string
                          target:
                            description: The object that was written to.
                            properties:
                              apiVersion:
                                description: The version at which it is applied.
                                type: string
                              kind:
                                description: The object's kind.
                                type: string
                              name:
                                description: The object's name.
                                type: string
                              namespace:
                                description: Absent for a cluster-scoped object.
                                type: string
                            required:
                            - apiVersion
                            - kind
                            - name
                            type: object
                        type: object
                      type: array
                    removing:
                      description: Whether one of its old objects is being deleted or released.
                      type: boolean
                    revision:
                      description: The newest revision of its sources that could be read.
                      type: string
                    revisions:
                      description: Its last five revisions, the newest first.
                      items:
                        properties:
                          revision:
                            description: The revision.
                            type: string
                          sources:
                            description: Each source with the version that it had, to pin it to.
                            items:
                              type: string
                            type: array
                        type: object
                      type: array
                    sources:
                      description: Its sources, as they were when they could last be read.
                      items:
                        properties:
                          configMap:
                            description: As namespace/name.
                            type: string
                          digest:
                            description: Of the content that this status is about.
                            type: string
                          emptyKeys:
                            description: The keys or files that have never held objects.
                            items:
                              type: string
                            type: array
                          flux:
                            description: As KIND namespace/name.
                            type: string
                          fluxRevision:
                            description: Flux's own revision, such as a commit.
                            type: string
                          keys:
                            description: The keys or files that hold objects. Emptying one is an error.
                            items:
                              type: string
                            type: array
                          path:
                            description: The part of the archive that was read.
                            type: string
                          secret:
                            description: As namespace/name.
                            type: string
                          url:
                            description: Where it was fetched from.
                            type: string
                        type: object
                      type: array
                    state:
                      description: How far the application is.
                      enum:
                      - Waiting
                      - Progressing
                      - Pruning
                      - Ready
                      - Degraded
                      - Failed
                      - Suspended
                      - Removing
                      - Disabled
                      type: string
                    wave:
                      description: Higher waves are removed first.
                      format: int32
                      type: integer
                  required:
                  - name
                  type: object
                type: array
              applicationsReady:
                description: How many applications are ready, as in 2/3. Disabled ones do not count.
                type: string
              conditions:
                description: Ready is True once every application is ready and nothing is left to prune.
                items:
                  properties:
                    lastTransitionTime:
                      description: When status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full.
                      type: string
                    observedGeneration:
                      description: The generation that it is about.
                      format: int64
                      type: integer
                    reason:
                      description: The cause in one word.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              kept:
                description: Objects that were released to keep them. No later deletion takes them along.
                items:
                  properties:
                    apiVersion:
                      description: The version at which it is applied.
                      type: string
                    kind:
                      description: The object's kind.
                      type: string
                    name:
                      description: The object's name.
                      type: string
                    namespace:
                      description: Absent for a cluster-scoped object.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                type: array
              observedGeneration:
                description: The generation that this status is about.
                format: int64
                type: integer
              orphaning:
                description: Whether the Bundle was deleted with --cascade=orphan, so that its objects stay.
                type: boolean
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: namespacedbundles.trimtab.dev
spec:
  group: trimtab.dev
  names:
    kind: NamespacedBundle
    listKind: NamespacedBundleList
    plural: namespacedbundles
    singular: namespacedbundle
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.applicationsReady
      name: Applications
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.preset
      name: Preset
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Applications that are installed with the rights of a ServiceAccount.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to install.
            properties:
              applications:
                description: An entry overrides the preset's application of the same name, field by field.
                items:
                  properties:
                    adopt:
                      description: Takes over objects that already exist and have no other live owner.
                      type: boolean
                    adoptFrom:
                      description: With `adopt`, the tools' owners that objects are taken from.
                      items:
                        maxProperties: 1
                        minProperties: 1
                        properties:
                          argocd:
                            description: An Application as NAME, or as NAMESPACE/NAME outside Argo CD's namespace.
                            minLength: 1
                            type: string
                          flux:
                            description: A Kustomization or HelmRelease as NAMESPACE/NAME.
                            pattern: "^.+/.+$"
                            type: string
                          helmRelease:
                            description: NAMESPACE/NAME, or NAME in a namespace that the application uses.
                            minLength: 1
                            type: string
                        type: object
                      type: array
                    after:
                      description: Other Bundles, or applications of theirs, that must be ready first.
                      items:
                        properties:
                          application:
                            description: The whole Bundle by default.
                            type: string
                          bundle:
                            description: A Bundle. A NamespacedBundle first looks for one of its own kind beside it.
                            minLength: 1
                            type: string
                        required:
                        - bundle
                        type: object
                      type: array
                    allowDelete:
                      description: Kinds that pruning may delete, where it would otherwise leave them in place.
                      items:
                        enum:
                        - CustomResourceDefinition
                        - Namespace
                        - PersistentVolumeClaim
                        type: string
                      type: array
                    dependsOn:
                      description: Applications of this or a lower wave that must be ready first.
                      items:
                        type: string
                      type: array
                    enabled:
                      description: False uninstalls the application. True by default.
                      type: boolean
                    ignoreFields:
                      description: Fields that are never applied. They keep their values, and are left to others.
                      items:
                        properties:
                          group:
                            description: Any group by default.
                            type: string
                          kind:
                            description: The kind of the objects.
                            type: string
                          name:
                            description: Any name by default.
                            type: string
                          namespace:
                            description: Any namespace by default.
                            type: string
                          paths:
                            description: JSON pointers to map entries. `*` is every key or element.
                            items:
                              pattern: "^/"
                              type: string
                            type: array
                        required:
                        - kind
                        - paths
                        type: object
                      type: array
                    name:
                      description: Unique within the Bundle.
                      minLength: 1
                      type: string
                    namespace:
                      description: For namespaced objects and sources that name none. By default, a NamespacedBundle's own, or else `default`.
                      type: string
                    replace:
                      description: Objects that are deleted and made again if a change is refused as immutable, or that take the place of an old one that they collide with.
                      items:
                        properties:
                          group:
                            description: Any group by default.
                            type: string
                          kind:
                            description: The kind of the objects.
                            type: string
                          name:
                            description: Any name by default.
                            type: string
                          namespace:
                            description: Any namespace by default.
                            type: string
                        required:
                        - kind
                        type: object
                      type: array
                    resources:
                      description: Objects, inline.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    resourcesFrom:
                      description: Where further objects are read from.
                      items:
                        maxProperties: 1
                        minProperties: 1
                        properties:
                          configMap:
                            description: Every key holds YAML or JSON documents. A binaryData key that ends in .gz is gzip.
                            properties:
                              name:
                                description: The object's name.
                                minLength: 1
                                type: string
                              namespace:
                                description: The application's by default.
                                type: string
                            required:
                            - name
                            type: object
                          flux:
                            description: The artifact of one of Flux's source objects.
                            properties:
                              kind:
                                description: A kind of source.toolkit.fluxcd.io.
                                enum:
                                - GitRepository
                                - OCIRepository
                                - Bucket
                                - ExternalArtifact
                                type: string
                              name:
                                description: The object's name.
                                minLength: 1
                                type: string
                              namespace:
                                description: The application's by default.
                                type: string
                              path:
                                description: The folder or file to read. All of the archive by default.
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                          http:
                            description: YAML, JSON or a tar file, maybe gzipped, at a URL that the operator allows.
                            properties:
                              digest:
                                description: What the file must hash to, as sha256:HEX.
                                type: string
                              interval:
                                description: How often to ask again, unless a digest is given. 5m by default.
                                type: string
                              path:
                                description: The folder or file to read. All of the archive by default.
                                type: string
                              url:
                                description: It starts with https:// or http://.
                                type: string
                            required:
                            - url
                            type: object
                          oci:
                            description: An artifact in a registry that the operator allows.
                            properties:
                              interval:
                                description: How often to ask again, unless a digest is given. 5m by default.
                                type: string
                              path:
                                description: The folder or file to read. All of the archive by default.
                                type: string
                              ref:
                                description: oci://HOST/REPOSITORY with :TAG, @sha256:DIGEST or both.
                                type: string
                            required:
                            - ref
                            type: object
                          secret:
                            description: It is read as a ConfigMap is, if the operator allows that.
                            properties:
                              name:
                                description: The object's name.
                                minLength: 1
                                type: string
                              namespace:
                                description: The application's by default.
                                type: string
                            required:
                            - name
                            type: object
                        type: object
                      type: array
                    suspend:
                      description: While true, nothing of this application is applied or pruned.
                      type: boolean
                    values:
                      description: What `${values.x}` stands for. Merged into the preset's values.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    valuesFrom:
                      description: Further values. Later entries win, and `values` wins over all.
                      items:
                        maxProperties: 1
                        minProperties: 1
                        properties:
                          configMap:
                            description: Each key is a value, but one that ends in .yaml, .yml or .json is a map of them.
                            properties:
                              name:
                                description: The object's name.
                                minLength: 1
                                type: string
                              namespace:
                                description: The application's by default.
                                type: string
                            required:
                            - name
                            type: object
                          secret:
                            description: It is read as a ConfigMap is, if the operator allows that.
                            properties:
                              name:
                                description: The object's name.
                                minLength: 1
                                type: string
                              namespace:
                                description: The application's by default.
                                type: string
                            required:
                            - name
                            type: object
                        type: object
                      type: array
                    wave:
                      description: It waits until every application of a lower wave is ready. 1 by default.
                      format: int32
                      type: integer
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              deletionPolicy:
                description: Whether deleting the Bundle deletes its objects (the default) or leaves them.
                enum:
                - Delete
                - Orphan
                type: string
              preset:
                description: A list of applications from the plugin's configuration to start from.
                type: string
              serviceAccountName:
                description: The ServiceAccount in this namespace whose rights it has.
                minLength: 1
                type: string
              suspend:
                description: While true, nothing is applied or pruned.
                type: boolean
            required:
            - serviceAccountName
            type: object
          status:
            description: What is installed, and how far each application is.
            properties:
              applications:
                description: In the order of installation, with those that are still being removed.
                items:
                  properties:
                    allowDelete:
                      description: Copied from the spec, to hold after the application has left it.
                      items:
                        enum:
                        - CustomResourceDefinition
                        - Namespace
                        - PersistentVolumeClaim
                        type: string
                      type: array
                    applied:
                      additionalProperties:
                        type: string
                      description: A digest of each object's last applied version, by a digest of its name. It tells drift from an upgrade.
                      type: object
                      x-kubernetes-map-type: atomic
                    depth:
                      description: Its longest chain of dependencies within its wave. Deeper ones are removed first.
                      format: int32
                      type: integer
                    hooks:
                      description: How far its hooks are. It is written before they start.
                      properties:
                        done:
                          description: Whether no hook is left to run.
                          type: boolean
                        finished:
                          description: The last ten revisions whose hooks have all run.
                          items:
                            type: string
                          type: array
                        onDelete:
                          description: The delete hooks as JSON, since the sources may be gone when they are due.
                          items:
                            type: string
                          type: array
                        operation:
                          description: A Rollback or a Restore is to a finished revision, and a Restore makes objects anew.
                          enum:
                          - Install
                          - Upgrade
                          - Rollback
                          - Restore
                          - Delete
                          type: string
                        preInstalled:
                          description: The revision with which an unfinished install got past its first hooks.
                          type: string
                        retries:
                          description: How often failed hooks were run again.
                          format: int64
                          type: integer
                        retry:
                          description: The value of bundle.trimtab.dev/retry that was last acted on.
                          type: string
                        revision:
                          description: A digest of the objects that the operation is about.
                          type: string
                        runs:
                          description: The hooks that the operation has come to.
                          items:
                            properties:
                              id:
                                description: What the object has in the annotation bundle.trimtab.dev/run.
                                type: string
                              message:
                                description: Why it is in that state.
                                type: string
                              phase:
                                description: When it runs.
                                enum:
                                - pre-install
                                - pre-upgrade
                                - sync
                                - post-install
                                - post-upgrade
                                - pre-delete
                                - post-delete
                                type: string
                              state:
                                description: How far it is.
                                enum:
                                - Running
                                - Succeeded
                                - Failed
                                - Skipped
                                type: string
                              target:
                                description: The hook's object.
                                properties:
                                  apiVersion:
                                    description: The version at which it is applied.
                                    type: string
                                  kind:
                                    description: The object's kind.
                                    type: string
                                  name:
                                    description: The object's name.
                                    type: string
                                  namespace:
                                    description: Absent for a cluster-scoped object.
                                    type: string
                                required:
                                - apiVersion
                                - kind
                                - name
                                type: object
                            required:
                            - phase
                            - target
                            - state
                            type: object
                          type: array
                      type: object
                    inventory:
                      description: Every object that may exist because of it. Written before the objects are.
                      items:
                        properties:
                          apiVersion:
                            description: The version at which it is applied.
                            type: string
                          kind:
                            description: The object's kind.
                            type: string
                          name:
                            description: The object's name.
                            type: string
                          namespace:
                            description: Absent for a cluster-scoped object.
                            type: string
                        required:
                        - apiVersion
                        - kind
                        - name
                        type: object
                      type: array
                    message:
                      description: Why it is in that state.
                      type: string
                    name:
                      description: The application's name.
                      type: string
                    prunesAfter:
                      description: The applications that must be healthy before its old objects go.
                      items:
                        type: string
                      type: array
                    readyRevision:
                      description: The last revision that was installed and healthy.
                      type: string
                    refusals:
                      description: The first ten writes that were refused.
                      items:
                        properties:
                          message:
                            description: The refusal in full.
                            type: string
                          reason:
                            description: Such as Invalid, Forbidden or NotOwned.
                            type: string
                          target:
                            description: The object that was written to.
                            properties:
                              apiVersion:
                                description: The version at which it is applied.
                                type: string
                              kind:
                                description: The object's kind.
                                type: string
                              name:
                                description: The object's name.
                                type: string
                              namespace:
                                description: Absent for a cluster-scoped object.
                                type: string
                            required:
                            - apiVersion
                            - kind
                            - name
                            type: object
                        type: object
                      type: array
                    removing:
                      description: Whether one of its old objects is being deleted or released.
                      type: boolean
                    revision:
                      description: The newest revision of its sources that could be read.
                      type: string
                    revisions:
                      description: Its last five revisions, the newest first.
                      items:
                        properties:
                          revision:
                            description: The revision.
                            type: string
                          sources:
                            description: Each source with the version that it had, to pin it to.
                            items:
                              type: string
                            type: array
                        type: object
                      type: array
                    sources:
                      description: Its sources, as they were when they could last be read.
                      items:
                        properties:
                          configMap:
                            description: As namespace/name.
                            type: string
                          digest:
                            description: Of the content that this status is about.
                            type: string
                          emptyKeys:
                            description: The keys or files that have never held objects.
                            items:
                              type: string
                            type: array
                          flux:
                            description: As KIND namespace/name.
                            type: string
                          fluxRevision:
                            description: Flux's own revision, such as a commit.
                            type: string
                          keys:
                            description: The keys or files that hold objects. Emptying one is an error.
                            items:
                              type: string
                            type: array
                          path:
                            description: The part of the archive that was read.
                            type: string
                          secret:
                            description: As namespace/name.
                            type: string
                          url:
                            description: Where it was fetched from.
                            type: string
                        type: object
                      type: array
                    state:
                      description: How far the application is.
                      enum:
                      - Waiting
                      - Progressing
                      - Pruning
                      - Ready
                      - Degraded
                      - Failed
                      - Suspended
                      - Removing
                      - Disabled
                      type: string
                    wave:
                      description: Higher waves are removed first.
                      format: int32
                      type: integer
                  required:
                  - name
                  type: object
                type: array
              applicationsReady:
                description: How many applications are ready, as in 2/3. Disabled ones do not count.
                type: string
              conditions:
                description: Ready is True once every application is ready and nothing is left to prune.
                items:
                  properties:
                    lastTransitionTime:
                      description: When status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause in full.
                      type: string
                    observedGeneration:
                      description: The generation that it is about.
                      format: int64
                      type: integer
                    reason:
                      description: The cause in one word.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              kept:
                description: Objects that were released to keep them. No later deletion takes them along.
                items:
                  properties:
                    apiVersion:
                      description: The version at which it is applied.
                      type: string
                    kind:
                      description: The object's kind.
                      type: string
                    name:
                      description: The object's name.
                      type: string
                    namespace:
                      description: Absent for a cluster-scoped object.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                type: array
              observedGeneration:
                description: The generation that this status is about.
                format: int64
                type: integer
              orphaning:
                description: Whether the Bundle was deleted with --cascade=orphan, so that its objects stay.
                type: boolean
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: plugins.trimtab.dev
spec:
  group: trimtab.dev
  names:
    kind: Plugin
    listKind: PluginList
    plural: plugins
    singular: plugin
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.digest
      name: Digest
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A plugin for a controller with --plugin-objects to run, as the ServiceAccount trimtab-plugin-NAME.
        properties:
          spec:
            description: The keys of an entry under `plugins` in trimtab.yaml.
            properties:
              config:
                description: The plugin's own configuration.
                x-kubernetes-preserve-unknown-fields: true
              configFiles:
                additionalProperties:
                  type: string
                description: Refused, since it would read the controller's files. Put the documents under `config`.
                type: object
              deletionBudget:
                description: Its deletions stop for approval beyond `count` within `per`.
                properties:
                  count:
                    minimum: 0
                    type: integer
                  per:
                    type: string
                type: object
              enabled:
                description: If false, it is not loaded.
                type: boolean
              failurePolicy:
                description: What becomes of an admission request for which it fails.
                enum:
                - Fail
                - Ignore
                type: string
              grants:
                description: "What it gets of what it asks for: `requested`, or lists under `reads`, `writes`, `endpoints` and `impersonate`, and `fetches`."
                x-kubernetes-preserve-unknown-fields: true
              limits:
                description: The limits of one call.
                properties:
                  log:
                    x-kubernetes-int-or-string: true
                  memory:
                    x-kubernetes-int-or-string: true
                  output:
                    x-kubernetes-int-or-string: true
                  reads:
                    minimum: 0
                    type: integer
                  time:
                    type: string
                type: object
              mode:
                description: Whether it acts, only says what it would do, or is not called.
                enum:
                - active
                - observe
                - paused
                type: string
              source:
                description: An oci:// reference, under a prefix of the controller's `sources`.
                pattern: "^oci(\\+https?)?://"
                type: string
              writesPerSecond:
                description: The most that it may write.
                minimum: 1
                type: integer
            required:
            - source
            type: object
          status:
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              digest:
                description: Its digest in the registry.
                type: string
              finalizedSubjects:
                description: Where any of its versions may have put its finalizer.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              grants:
                description: What that version asks for, and what it gets.
                properties:
                  asked:
                    items:
                      type: string
                    type: array
                  given:
                    items:
                      type: string
                    type: array
                type: object
              lastError:
                description: Why the spec cannot be loaded.
                type: string
              lastGood:
                description: The spec that last ran on every replica. It runs while the present one cannot be loaded.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              observedGeneration:
                format: int64
                type: integer
              version:
                description: The version that runs, by its manifest.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a plugin's name is at most 63 lower-case letters, digits and hyphens
          rule: size(self.metadata.name) <= 63 && !self.metadata.name.contains('.')
    served: true
    storage: true
    subresources:
      status: {}
