title: spacy-mmrn
description: >-
  Train, evaluate and package the components.
  docs/project.md describes the suites, the variables and the steps.

vars:
  # "starter" needs no network. "paper" uses CoNLL-2003, NEEL 2014 and WebQSP.
  # "slides" is for the workflow of that name, and needs `data`.
  suite: starter
  # A folder of prepared corpora, used in place of the downloads.
  data: ""
  # A pipeline with word vectors, or "none". "auto" is none for the starter, else en_core_web_lg.
  vectors: auto
  gpu_id: -1

workflows:
  all:
    - prepare-ner
    - prepare-linker
    - prepare-kbqa
    - train-ner
    - evaluate-ner
    - train-linker
    - evaluate-linker
    - train-kbqa
    - evaluate-kbqa
    - train-slides
    - package
    - demonstrate
    - report
  slides: [train-slides, report]
  ner: [prepare-ner, train-ner, evaluate-ner]
  linker: [prepare-linker, train-linker, evaluate-linker]
  kbqa: [prepare-kbqa, train-kbqa, evaluate-kbqa]

commands:
  - name: prepare-ner
    help: Fetch, verify and convert the data of the entity recogniser, and write its config
    script:
      - python -m scripts.configure ${vars.suite} ner --vectors '${vars.vectors}'
      - python -m scripts.prepare ${vars.suite} ner --data '${vars.data}'
    deps:
      - configs/ner.cfg
      - scripts/configure.py
      - scripts/starter/wordings.yml
    outputs:
      - corpus/${vars.suite}/ner

  - name: train-ner
    help: Train the entity recogniser
    script:
      - >-
        python -m spacy train corpus/${vars.suite}/ner/config.cfg
        --output training/${vars.suite}/ner --gpu-id ${vars.gpu_id}
    deps:
      - corpus/${vars.suite}/ner
    outputs:
      - training/${vars.suite}/ner/model-best

  - name: evaluate-ner
    help: Score the entity recogniser on the test set
    script:
      - >-
        python -m spacy mmrn evaluate training/${vars.suite}/ner/model-best
        corpus/${vars.suite}/ner/test.conll --gpu-id ${vars.gpu_id}
        --output metrics/${vars.suite}/ner.json --html metrics/${vars.suite}/ner.html
    deps:
      - training/${vars.suite}/ner/model-best
      - corpus/${vars.suite}/ner/test.conll
    outputs:
      - metrics/${vars.suite}/ner.json
      - metrics/${vars.suite}/ner.html

  - name: prepare-linker
    help: Fetch, verify and convert the data of the entity linker, and write its config
    script:
      - python -m scripts.configure ${vars.suite} linker --vectors '${vars.vectors}'
      - python -m scripts.prepare ${vars.suite} linker --data '${vars.data}'
      - python -m spacy mmrn kb corpus/${vars.suite}/linker/tables -o corpus/${vars.suite}/linker/kb
    deps:
      - configs/linker.cfg
      - scripts/configure.py
      - scripts/starter/wordings.yml
    outputs:
      - corpus/${vars.suite}/linker

  - name: train-linker
    help: Train the entity linker
    script:
      - >-
        python -m spacy train corpus/${vars.suite}/linker/config.cfg
        --output training/${vars.suite}/linker --gpu-id ${vars.gpu_id}
    deps:
      - corpus/${vars.suite}/linker
    outputs:
      - training/${vars.suite}/linker/model-best

  - name: evaluate-linker
    help: Score the entity linker on the test set
    script:
      - >-
        python -m spacy mmrn evaluate training/${vars.suite}/linker/model-best
        corpus/${vars.suite}/linker/test.jsonl --gpu-id ${vars.gpu_id}
        --output metrics/${vars.suite}/linker.json --html metrics/${vars.suite}/linker.html
    deps:
      - training/${vars.suite}/linker/model-best
      - corpus/${vars.suite}/linker/test.jsonl
    outputs:
      - metrics/${vars.suite}/linker.json
      - metrics/${vars.suite}/linker.html

  - name: prepare-kbqa
    help: Fetch, verify and convert the data of the question answerer, and write its config
    script:
      - python -m scripts.configure ${vars.suite} kbqa --vectors '${vars.vectors}'
      - python -m scripts.prepare ${vars.suite} kbqa --data '${vars.data}'
      - python -m spacy mmrn kb corpus/${vars.suite}/kbqa/tables -o corpus/${vars.suite}/kbqa/kb
    deps:
      - configs/kbqa.cfg
      - scripts/configure.py
      - scripts/starter/wordings.yml
    outputs:
      - corpus/${vars.suite}/kbqa

  - name: train-kbqa
    help: Train the question answerer
    script:
      - >-
        python -m spacy train corpus/${vars.suite}/kbqa/config.cfg
        --output training/${vars.suite}/kbqa --gpu-id ${vars.gpu_id}
    deps:
      - corpus/${vars.suite}/kbqa
    outputs:
      - training/${vars.suite}/kbqa/model-best

  - name: evaluate-kbqa
    help: Score the question answerer on the test set
    script:
      - >-
        python -m spacy mmrn evaluate training/${vars.suite}/kbqa/model-best
        corpus/${vars.suite}/kbqa/test.jsonl --gpu-id ${vars.gpu_id}
        --output metrics/${vars.suite}/kbqa.json --html metrics/${vars.suite}/kbqa.html
    deps:
      - training/${vars.suite}/kbqa/model-best
      - corpus/${vars.suite}/kbqa/test.jsonl
    outputs:
      - metrics/${vars.suite}/kbqa.json
      - metrics/${vars.suite}/kbqa.html

  - name: train-slides
    help: Prepare, train and score each model of the second source; the paper suite has none
    script:
      - >-
        python -m scripts.slides.train ${vars.suite}
        --data '${vars.data}' --vectors '${vars.vectors}' --gpu-id ${vars.gpu_id}

  - name: package
    help: Build an installable wheel of each trained pipeline
    script:
      - python -m scripts.package ${vars.suite} ner
      - python -m scripts.package ${vars.suite} linker
      - python -m scripts.package ${vars.suite} kbqa
    deps:
      - training/${vars.suite}/ner/model-best
      - training/${vars.suite}/linker/model-best
      - training/${vars.suite}/kbqa/model-best
    outputs:
      - packages/${vars.suite}

  - name: demonstrate
    help: Show what the trained pipelines make of a few test texts
    script:
      - python -m scripts.demonstrate ${vars.suite}

  - name: report
    help: Print the test scores; on public data, beside the published ones
    script:
      - python -m scripts.report ${vars.suite}
