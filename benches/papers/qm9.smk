STEP = f"{config['python']} {workflow.basedir}/steps.py {{output}} "

rule all:
    input: "out/outliers"

rule descriptors:
    output: "out/descriptors-{share}"
    shell: STEP + "mordred {config[data]} {wildcards.share}"

rule scaled:
    input: expand("out/descriptors-{share}", share=[0, 1])
    output: "out/scaled"
    shell: STEP + "scaled_descriptors {config[data]}"

rule components:
    input: "out/scaled"
    output: "out/components"
    threads: workflow.cores
    shell: STEP + "components {input}"

rule graph:
    input: "out/components"
    output: "out/graph"
    threads: workflow.cores
    shell: STEP + "graph {input}"

rule communities:
    input: "out/graph"
    output: "out/communities-{threshold}"
    shell: STEP + "communities {wildcards.threshold}"

rule network:
    input: "out/scaled"
    output: "out/network-{target}"
    shell: STEP + "validate {input} wide {wildcards.target}"

rule outliers:
    input: expand("out/network-{target}", target=[0, 1]), expand("out/communities-{threshold}", threshold=[10, 12.5, 15, 17.5])
    output: "out/outliers"
    threads: workflow.cores
    shell: STEP + "outliers out/components"
