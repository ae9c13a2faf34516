# The base, with `sift` replicas between the audit topic and `run`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - ../base
  - deployment.yaml

configMapGenerator:
  - name: starrocks-lineage
    behavior: merge
    literals:
      - LINEAGE_KAFKA_SIFTED_TOPIC=starrocks-audit-sifted

patches:
  - target: {kind: Deployment, name: starrocks-lineage}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env
        value:
          - {name: LINEAGE_KAFKA_TOPIC, value: $(LINEAGE_KAFKA_SIFTED_TOPIC)}

# The image is named once, in the base.
replacements:
  - source: {kind: Deployment, name: starrocks-lineage, fieldPath: spec.template.spec.containers.0.image}
    targets:
      - select: {kind: Deployment, name: starrocks-lineage-sift}
        fieldPaths: [spec.template.spec.containers.0.image]
