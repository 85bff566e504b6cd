# The keys of a dataset and of a study are declared in Python, in featscape/data/dataset_options.py
# and featscape/scoring/study_options.py. `config_schema` in featscape/pipeline/config.py adds them
# to `$defs` below, and gives the whole schema.
$schema: https://json-schema.org/draft/2020-12/schema
description: The config of a run. docs/config.md explains each key.
type: object
additionalProperties: false
properties:
  epsilons:
    $ref: "#/$defs/epsilons"
    default: [0, 1/32, 1/16, 1/8]
  datasets:
    type: object
    default: {}
    propertyNames: { $ref: "#/$defs/name" }
    additionalProperties: { $ref: "#/$defs/dataset" }
  studies:
    type: object
    default: { main: {} }
    minProperties: 1
    propertyNames: { $ref: "#/$defs/name" }
    additionalProperties: { $ref: "#/$defs/study" }
  analysis:
    type: object
    default: {}
    additionalProperties: false
    properties:
      max_optima: { type: integer, minimum: 3, maximum: 10000000, default: 100000 }
      max_nodes: { type: integer, minimum: 1, maximum: 5000, default: 100 }
      near: { type: integer, minimum: 1, default: 3 }
      escape: { type: integer, minimum: 1, maximum: 6, default: 2 }
  posters: { type: boolean, default: false }
  execution:
    $ref: "#/$defs/execution"
    default: {}

$defs:
  name: { type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._-]{0,79}$" }
  epsilons: { type: array, minItems: 1, items: { type: [number, string] } }

  dataset:
    type: object
    properties:
      path: { type: string }
      table: { type: string }
      scikit_learn: { enum: [breast-cancer, digits, digits-32, iris, wine] }

  study:
    type: object
    properties:
      datasets: { type: array, minItems: 1, uniqueItems: true, items: { type: string } }

  execution:
    type: object
    additionalProperties: false
    properties:
      mode: { enum: [local, slurm, allocation] }
      launcher: { type: string, minLength: 1 }
      ranks: { type: integer, minimum: 1 }
      max_ranks: { type: integer, minimum: 1 }
      max_minutes: { type: integer, minimum: 1 }
      nodes: { type: integer, minimum: 1 }
      shards: { type: integer, minimum: 1, maximum: 512 }
      modules: { type: array, items: { type: string } }
      account: { type: [string, integer] }
      partition: { type: string }
      qos: { type: [string, integer] }
      sbatch_options: { type: array, items: { type: string } }
