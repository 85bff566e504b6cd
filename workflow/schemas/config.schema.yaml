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
  column: { type: [string, integer] }
  columns: { type: array, items: { $ref: "#/$defs/column" } }
  seed: { type: integer, minimum: 0, maximum: 4294967295 }
  epsilons: { type: array, minItems: 1, items: { type: [number, string] } }

  dataset:
    type: object
    additionalProperties: false
    properties:
      path: { type: string }
      table: { type: string }
      scikit_learn: { enum: [breast-cancer, digits, digits-32, iris, wine] }
      target: { $ref: "#/$defs/column" }
      ignore: { $ref: "#/$defs/columns" }
      keep: { $ref: "#/$defs/columns" }
      categorical: { $ref: "#/$defs/columns" }
      group_by: { $ref: "#/$defs/column" }
      header: { type: boolean }
      separator: { type: string }
      decimal: { type: string }
      encoding: { type: string }
      sheet: { type: [string, integer] }
      missing:
        type: [string, number, array, object]
        items: &marker { type: [string, number] }
        additionalProperties: { type: [string, number, array], items: *marker }
      drop_incomplete: { type: boolean }
      always: { type: array, items: { type: string } }
      feature_groups:
        type: object
        propertyNames: { type: string }
        additionalProperties: { type: array, minItems: 1, items: { type: string } }

  study:
    type: object
    additionalProperties: false
    properties:
      datasets: { type: array, minItems: 1, uniqueItems: true, items: { type: string } }
      model: { type: string, default: tree }
      params: { type: object, default: {} }
      split: { enum: [shared, per-subset], default: shared }
      repeats: { type: integer, minimum: 1 }
      test_size: { type: number, exclusiveMinimum: 0, exclusiveMaximum: 1, default: 0.3 }
      folds: { type: integer, minimum: 2 }
      stratify: { type: boolean, default: false }
      metric: { enum: [error, balanced], default: error }
      ties: { enum: [random, first], default: random }
      seed: { $ref: "#/$defs/seed", default: 0 }
      seeds: { type: array, minItems: 1, uniqueItems: true, items: { $ref: "#/$defs/seed" } }
      control: { type: boolean }
      holdout: { type: number, minimum: 0, maximum: 0.5 }
      recommend: { type: boolean }
      costs: { type: object, additionalProperties: { type: [number, string] } }
      max_size: { type: integer, minimum: 1 }
      budget: { type: integer, minimum: 1 }
      search_epsilons: { $ref: "#/$defs/epsilons" }
      figures: { type: boolean, default: true }
      insights: { enum: [true, false, brief], default: true }
      pages: { type: boolean, default: true }
      noise: { type: boolean, default: false }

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
